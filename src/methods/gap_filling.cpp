#include "methods/gap_filling.hpp"

#include <cmath>
#include <numeric>

#include "core/random.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "linalg/normal_equations.hpp"
#include "methods/gap_pattern.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

constexpr Index block_rows = 32;
constexpr Index spare_vectors = 8;
constexpr Index most_chosen_modes = 50;

/// Fills blocks of rows, which it holds as columns. For one thread.
class BlockFiller {
 public:
  explicit BlockFiller(const GapModel& model)
      : model_(model),
        terms_(linalg::transposed(model.basis)),
        block_(model.basis.rows(), block_rows),
        gaps_(block_rows),
        at_gaps_(terms_.rows(), terms_.cols()),
        equations_(terms_.rows()) {}

  /// `hide(i, series)` may make more gaps in row i.
  template <class Value, class Hide>
  View fill(std::span<Value* const> rows, Hide hide) {
    const View block = block_.view().columns({0, std::ssize(rows)});
    for (Index i = 0; i < block.cols; ++i) {
      const std::span<double> series = block.col(i);
      std::copy_n(rows[i], series.size(), series.begin());
      hide(i, series);
      gaps_[i].clear();
      for (Index t = 0; t < block.rows; ++t) {
        if (!std::isnan(series[t])) continue;
        gaps_[i].push_back(t);
        series[t] = 0;
      }
    }
    Dense coefficients = linalg::inner_products(model_.basis, block);
    for (Index i = 0; i < block.cols; ++i) {
      if (!gaps_[i].empty()) fill_row(gaps_[i], coefficients.col(i), block.col(i));
    }
    return block;
  }

 private:
  /// The basis is orthonormal over all samples, so over the valid ones its products are I less those at the
  /// gaps.
  void fill_row(std::span<const Index> gaps, std::span<double> coefficients, std::span<double> series) {
    const View terms = at_gaps_.view().columns({0, std::ssize(gaps)});
    for (Index g = 0; g < terms.cols; ++g) std::ranges::copy(terms_.col(gaps[g]), terms.col(g).begin());
    const View matrix = equations_.matrix();
    linalg::gemm(-1, terms, Op::plain, terms, Op::transposed, 0, matrix);
    for (Index j = 0; j < matrix.cols; ++j) matrix(j, j) += 1 + model_.damping[j];
    equations_.factorise(1e-12);
    equations_.solve(coefficients);
    for (Index g = 0; g < terms.cols; ++g) series[gaps[g]] = linalg::dot(terms.col(g), coefficients);
  }

  const GapModel& model_;
  Dense terms_;  ///< A column for each sample.
  Dense block_;
  std::vector<std::vector<Index>> gaps_;
  Dense at_gaps_;
  linalg::NormalEquations equations_;
};

/// Returns the mean that it removed.
double centre(std::span<double> series) {
  const double mean = std::reduce(series.begin(), series.end()) / real(std::ssize(series));
  for (double& value : series) value -= mean;
  return mean;
}

/// The leading eigenpairs of the filled rows, and the model that they give.
struct Subspace {
  Dense vectors;  ///< Orthonormal: a constant, and then the series.
  std::vector<double> values;
  double total = 0;   ///< Of all eigenvalues.
  double change = 1;  ///< In the last pass.

  [[nodiscard]] std::vector<double> damping(Index modes) const {
    std::vector<double> ratios = {0};
    const double rest = total - std::reduce(values.begin(), values.begin() + modes);
    const double noise = std::max(rest / real(std::max<Index>(1, vectors.rows() - 1 - modes)), 1e-12 * total);
    for (Index j = 0; j < modes; ++j) ratios.push_back(noise / std::max(values[j], noise));
    return ratios;
  }
  [[nodiscard]] GapModel model(Index modes) const {
    return {Dense(vectors.view().columns({0, modes + 1})), damping(modes)};
  }
  void serialize(auto& archive) { archive(vectors, values, total, change); }
};

enum class Stage : std::uint8_t { choosing, settling, done };

/// All that changes from pass to pass.
struct Search {
  Stage stage = Stage::choosing;
  Subspace subspace;
  Index modes = 0;
  Index own_passes = 0;  ///< With that many modes.
  double error = 0;      ///< In the last of those.
  Index passes = 0;

  double error_of_means = 0;
  Subspace best;
  Index best_modes = 0;
  double least_error = 0;
  Index misses = 0;  ///< Tries since the best.

  void serialize(auto& archive) {
    archive(stage, subspace, modes, own_passes, error, passes, error_of_means, best, best_modes, least_error,
            misses);
  }
};

class Settler {
 public:
  Settler(const parallel::Communicator& comm, parallel::ThreadPool& pool, const matrix::PanelSource& rows,
          std::span<const Index> labels, const std::vector<bool>& follows, parallel::Progress& progress,
          std::string name, const Journal& journal)
      : comm_(comm),
        pool_(pool),
        rows_(rows),
        labels_(labels),
        follows_(follows),
        progress_(progress),
        name_(std::move(name)),
        journal_(journal),
        samples_(rows.columns()),
        rank_(std::min(samples_ - 1, comm.sum(std::ssize(labels)))),
        hold_out_(count_gaps(), comm.sum(std::ssize(labels))) {
    subspace_.vectors = Dense(samples_, 1);
    std::ranges::fill(subspace_.vectors.col(0), 1 / std::sqrt(real(samples_)));
  }

  GapFilling run(Index wanted) {
    if (std::optional<Search> saved = progress_.recall<Search>(name_);
        saved && saved->subspace.vectors.rows() == samples_)
      search_ = std::move(*saved);
    const Index most = std::min(wanted > 0 ? wanted : std::min(most_chosen_modes, samples_ / 2), rank_);
    // Adding the modes a few at a time starts each fit near its end.
    while (search_.stage == Stage::choosing) {
      const Index modes = search_.modes;
      const double error = iterate(1e-3, modes == 0 ? 4 : wanted > 0 && modes < most ? 3 : 30);
      if (modes == 0) search_.error_of_means = error;
      const bool is_better = modes == 0 || wanted > 0 || error < 0.995 * search_.least_error;
      search_.misses = is_better ? 0 : search_.misses + 1;
      if (is_better)
        std::tie(search_.best, search_.best_modes, search_.least_error) = std::tie(subspace_, modes, error);
      // Under large gaps, the first few modes can do worse than fewer, before more do far better.
      search_.modes = std::min(most, modes + 1 + modes / 8 + (search_.misses < 3 ? 0 : 3));
      if (modes < most && (search_.misses < 3 || modes < search_.best_modes + 10)) continue;
      subspace_ = std::exchange(search_.best, {});
      search_.modes = search_.best_modes;
      search_.stage = Stage::settling;
    }
    if (search_.stage == Stage::settling && search_.modes > 0) iterate(1e-5, 200);
    search_.stage = Stage::done;
    progress_.keep(name_, search_);
    progress_.save();
    return {subspace_.model(search_.modes), search_.least_error, search_.least_error / search_.error_of_means,
            search_.modes > 0 ? subspace_.change : 0, search_.passes};
  }

 private:
  /// The sums of a pass that follow the products in its buffer.
  enum : std::uint8_t { total, squared_error, held_out_weight, all_weight, scalars };

  /// In each sample, over all ranks.
  [[nodiscard]] std::vector<Index> count_gaps() const {
    std::vector<Index> gaps(samples_);
    const auto add_rows = [&](auto rows) {
      for (const auto* row : rows) {
        for (Index t = 0; t < samples_; ++t) gaps[t] += std::isnan(row[t]) ? 1 : 0;
      }
    };
    comm_.agree([&] {
      rows_.sweep([&](const linalg::Panel& panel, Index /*first_row*/) { std::visit(add_rows, panel.rows); });
    });
    comm_.all_reduce(gaps, parallel::Reduce::sum);
    return gaps;
  }

  /// With the search's modes, and while it chooses with values held out. Returns the error on those.
  double iterate(double tolerance, Index most_passes) {
    const Index modes = search_.modes;
    widen_to(std::min(modes + spare_vectors, rank_));
    for (bool has_settled = false; !has_settled && search_.own_passes < most_passes;) {
      progress_.offer([&] { progress_.keep(name_, search_); });
      journal_.progress(fmt::format("filling gaps from {} modes, pass {}", modes, ++search_.passes));
      Dense sums =
          comm_.agree([&] { return local_sums(subspace_.model(modes), search_.stage == Stage::choosing); });
      comm_.all_reduce(sums.storage(), parallel::Reduce::sum);
      const Index last = sums.cols() - 1;
      double error = std::sqrt(sums(squared_error, last) / sums(held_out_weight, last));
      comm_.broadcast(error);
      const double earlier = std::exchange(search_.error, error);
      subspace_ = comm_.from_root([&] {
        const std::span<double> visible = sums.col(last - 1).first(samples_);
        for (double& share : visible) share = std::min(1.0, share / sums(all_weight, last));
        return improved(sums.view().block({0, samples_}, {0, last - 1}), sums(total, last), modes, visible);
      });
      // Where the noise is small, the error can still fall when the modes hardly move.
      has_settled =
          ++search_.own_passes > 1 && subspace_.change < tolerance && !(error < (1 - tolerance) * earlier);
    }
    search_.own_passes = 0;
    return search_.error;
  }

  void widen_to(Index count) {
    const Index more = count + 1 - subspace_.vectors.cols();
    if (more <= 0) return;
    subspace_.values.resize(count);
    subspace_.vectors = comm_.from_root([&] {
      Dense vectors = subspace_.vectors;
      vectors.append(linalg::random_matrix(samples_, more, count));
      linalg::orthonormalise(vectors);
      return vectors;
    });
  }

  [[nodiscard]] ConstView series() const {
    return subspace_.vectors.view().columns({1, subspace_.vectors.cols()});
  }

  /// This rank's term of AᵀA W, and in two more columns the weight of what each sample shows, and the scalar
  /// sums.
  Dense local_sums(const GapModel& model, bool holds_out) {
    const Index count = series().cols;
    std::vector<Dense> sums(pool_.size(), Dense(std::max<Index>(samples_, scalars), count + 2));
    std::vector<BlockFiller> fillers(pool_.size(), BlockFiller(model));
    rows_.sweep([&](const linalg::Panel& panel, Index first_row) {
      pool_.share_in_blocks(panel.size(), block_rows, [&](Range block, int worker) {
        const linalg::Panel part = panel.part(block);
        const Index* labels = holds_out ? &labels_[first_row + block.begin] : nullptr;
        std::visit([&](auto rows) { add_block(rows, part.weights, labels, fillers[worker], sums[worker]); },
                   part.rows);
      });
    });
    return linalg::sum_of(std::move(sums));
  }

  /// Values are held out unless `labels` is null.
  template <class Value>
  void add_block(std::span<const Value* const> rows, std::span<const double> weights, const Index* labels,
                 BlockFiller& filler, Dense& sums) const {
    const auto for_each_hidden = [&](Index i, const std::function<void(Index, double)>& visit) {
      if (labels != nullptr) hold_out_.for_each(std::span(rows[i], samples_), labels[i], visit);
    };
    const std::span<double> visible = sums.col(sums.cols() - 2);
    const View block = filler.fill(rows, [&](Index i, std::span<double> own) {
      for_each_hidden(i, [&](Index t, double /*weight*/) { own[t] = NAN; });
      for (Index t = 0; t < samples_; ++t) visible[t] += std::isnan(own[t]) ? 0 : weights[i];
    });
    const std::span<double> scalar = sums.col(sums.cols() - 1);
    for (Index i = 0; i < block.cols; ++i) {
      for_each_hidden(i, [&](Index t, double weight) {
        scalar[squared_error] += weight * weights[i] * std::pow(block(t, i) - rows[i][t], 2);
        scalar[held_out_weight] += weight * weights[i];
      });
      scalar[all_weight] += weights[i];
      centre(block.col(i));
      linalg::scale(block.col(i), std::sqrt(weights[i]));
      scalar[total] += linalg::dot(block.col(i), block.col(i));
    }
    linalg::gemm(1, block, Op::plain, linalg::inner_products(block, series()), Op::plain, 1,
                 sums.view().block({0, samples_}, {0, series().cols}));
  }

  /// One step of subspace iteration, with the vectors in the order of their Ritz values.
  [[nodiscard]] Subspace improved(ConstView products, double trace, Index modes,
                                  std::span<const double> visible) const {
    const linalg::Eigenpairs ritz =
        linalg::leading_eigenpairs(linalg::inner_products(series(), products), products.cols);
    Subspace next{Dense(subspace_.vectors.view().columns({0, 1})), ritz.values, trace};
    next.vectors.append(linalg::times(products, ritz.vectors));
    const std::vector<double> damping = next.damping(modes);
    for (Index j = 1; j <= modes; ++j) bridge(next.vectors.col(j), visible, follows_, damping[j]);
    linalg::orthonormalise(next.vectors);

    Dense moved(next.vectors.view().columns({1, modes + 1}));
    linalg::project_out(series().columns({0, modes}), moved);
    double squares = 0;
    for (Index j = 0; j < modes; ++j)
      squares += std::abs(ritz.values[j]) * linalg::dot(moved.col(j), moved.col(j));
    next.change = std::sqrt(squares / trace);
    return next;
  }

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const matrix::PanelSource& rows_;
  std::span<const Index> labels_;
  const std::vector<bool>& follows_;
  parallel::Progress& progress_;
  std::string name_;
  const Journal& journal_;
  Index samples_;
  Index rank_;  ///< The most modes that can exist.
  HoldOut hold_out_;
  Search search_;
  Subspace& subspace_ = search_.subspace;
};

}  // namespace

GapFilling settle_gaps(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                       const matrix::PanelSource& rows, std::span<const Index> labels,
                       const std::vector<bool>& follows, Index modes, parallel::Progress& progress,
                       const Journal& journal, const std::string& name) {
  return Settler(comm, pool, rows, labels, follows, progress, name, journal).run(modes);
}

double gap_filling_bytes(Index rows, Index samples, Index modes, int threads) {
  const Index vectors =
      std::min({rows, samples, (modes > 0 ? modes : most_chosen_modes) + spare_vectors}) + 2;
  return 8 * real(samples) * real((threads + 1) * (3 * vectors + 2 * block_rows) + 10 * vectors);
}

template <class Value>
void fill_gaps(parallel::ThreadPool& pool, const GapModel& model, bool centres, std::span<Value* const> rows,
               std::span<double> shifts, std::span<double> squares) {
  pool.share(std::ssize(rows), [&](Range share, int /*worker*/) {
    BlockFiller filler(model);
    for (Index first = share.begin; first < share.end; first += block_rows) {
      const View block = filler.fill(rows.subspan(first, std::min(block_rows, share.end - first)),
                                     [](Index /*i*/, std::span<double> /*series*/) {});
      for (Index i = 0; i < block.cols; ++i) {
        const std::span<double> series = block.col(i);
        shifts[first + i] = centres ? centre(series) : 0;
        for (Index t = 0; t < block.rows; ++t) series[t] = rows[first + i][t] = static_cast<Value>(series[t]);
        squares[first + i] = linalg::dot(series, series);
      }
    }
  });
}

template void fill_gaps(parallel::ThreadPool&, const GapModel&, bool, std::span<float* const>,
                        std::span<double>, std::span<double>);
template void fill_gaps(parallel::ThreadPool&, const GapModel&, bool, std::span<double* const>,
                        std::span<double>, std::span<double>);

}  // namespace eofkit::methods
