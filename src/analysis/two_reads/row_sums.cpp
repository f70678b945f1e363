#include "analysis/two_reads/row_sums.hpp"

#include <cmath>
#include <numeric>

#include "core/stop.hpp"
#include "dataset/weights/point_weights.hpp"
#include "linalg/distributed.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {
namespace {

template <class Value>
std::pair<double, double> moments_of(std::span<const Value> row) {
  const double origin = row[0];
  const auto sum_of = [&](auto term) {
    return std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), term);
  };
  const double shift = sum_of([&](double x) { return x - origin; }) / real(std::ssize(row));
  return {origin + shift,
          std::sqrt(sum_of([&](double x) { return (x - origin - shift) * (x - origin - shift); }))};
}

void add_to_gram(parallel::ThreadPool& pool, const linalg::Panel& panel, linalg::View gram) {
  const Index width = linalg::outer_product_width(panel.columns);
  linalg::Dense buffer(panel.columns, std::min(width, panel.size()));
  for (Index first = 0; first < panel.size(); first += width) {
    const linalg::Panel block = panel.part(intersect({first, first + width}, {0, panel.size()}));
    const linalg::View transposed = buffer.view().columns({0, block.size()});
    pool.share(block.size(), [&](Range share, int /*worker*/) {
      linalg::copy_transposed(block.part(share), {0, panel.columns}, transposed.columns(share));
    });
    linalg::add_outer_products(pool, transposed, gram);
  }
}

}  // namespace

void RowMoments::add(parallel::ThreadPool& pool, const linalg::Panel& panel) {
  const Index first = std::ssize(means);
  means.resize(first + panel.size());
  norms.resize(first + panel.size());
  pool.share(panel.size(), [&](Range share, int /*worker*/) {
    for (Index i = share.begin; i < share.end; ++i)
      std::tie(means[first + i], norms[first + i]) =
          std::visit([&](auto rows) { return moments_of(std::span(rows[i], panel.columns)); }, panel.rows);
  });
}

RowSums::RowSums(const parallel::Communicator& comm, const dataset::Field& field,
                 const dataset::WeightRecipe& weights, std::span<const Index> points, Index samples,
                 bool with_moments) {
  comm.agree([&] {
    gram = linalg::Dense(samples, samples);
    if (with_moments) {
      moments.emplace().means.reserve(points.size());
      moments->norms.reserve(points.size());
    }
    if (weights.kind != Weights::none) points_.assign(points.begin(), points.end());
    if (!std::ranges::is_sorted(points_)) std::ranges::sort(points_);
  });
  sizes_ = dataset::sizes_at(comm, field, weights, points_);
  // A point with data and no size is refused when the weights are made.
  std::ranges::replace_if(
      sizes_, [](double size) { return std::isnan(size); }, 0.0);
}

template <class Value>
void RowSums::add(parallel::ThreadPool& pool, std::span<const Index> points, std::span<Value* const> rows,
                  const std::vector<bool>& counts) {
  constexpr Index batch = 16 * kibibyte;
  std::vector<const Value*> counted;
  std::vector<double> sizes;
  for (Index first = 0; first < std::ssize(rows); first += batch) {
    throw_if_stopped();
    const Range part = intersect({first, first + batch}, {0, std::ssize(rows)});
    if (moments) {
      sizes.assign(part.size(), 1);
      moments->add(pool,
                   {std::span<const Value* const>(rows.subspan(first, part.size())), sizes, gram.rows()});
    }
    counted.clear();
    sizes.clear();
    for (Index i = part.begin; i < part.end; ++i) {
      if (!counts[i]) continue;
      counted.push_back(rows[i]);
      sizes.push_back(points_.empty() ? 1 : sizes_.at(count_below(points_, points[i])));
    }
    add_to_gram(pool, {std::span<const Value* const>(counted), sizes, gram.rows()}, gram);
  }
}

template void RowSums::add(parallel::ThreadPool&, std::span<const Index>, std::span<float* const>,
                           const std::vector<bool>&);
template void RowSums::add(parallel::ThreadPool&, std::span<const Index>, std::span<double* const>,
                           const std::vector<bool>&);

void RowSums::finish(const std::vector<bool>& is_kept) {
  points_ = std::vector<Index>();
  sizes_ = std::vector<double>();
  if (!moments) return;
  keep_flagged(moments->means, is_kept);
  keep_flagged(moments->norms, is_kept);
}

std::optional<linalg::Dense> RowSums::take_gram(const parallel::Communicator& comm, double squared_norm) {
  linalg::Dense sum = std::exchange(gram, {});
  double trace = 0;
  for (Index j = 0; j < sum.cols(); ++j) trace += sum(j, j);
  trace = comm.sum(trace);
  if (!solve::is_workable(trace) || !solve::is_workable(squared_norm / trace)) return std::nullopt;
  linalg::scale(sum.storage(), squared_norm / trace);
  return sum;
}

double row_sums_bytes(Index samples) {
  return 8 * real(samples) * real(samples + 2 * linalg::outer_product_width(samples));
}

}  // namespace eofkit::analysis
