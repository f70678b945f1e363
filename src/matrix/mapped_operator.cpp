#include "matrix/mapped_operator.hpp"

#include <numeric>

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "matrix/presummed_operator.hpp"

namespace eofkit::matrix {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::View;

Dense mapped_back(const SampleMap& map, ConstView z) {
  Dense result(map.new_columns(), z.cols);
  map.apply_transposed(z, result);
  return result;
}

using Maps = std::vector<const SampleMap*>;

/// Σ Tᵀ G T for some of the maps, from the lower triangle of G.
Dense mapped_gram(parallel::ThreadPool& pool, const Maps& maps, Range some, Dense gram) {
  constexpr Index strip = 16;
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = j + 1; i < gram.rows(); ++i) gram(j, i) = gram(i, j);
  }
  Dense half(maps[0]->new_columns(), gram.cols());
  Dense sum;
  for (Index number = some.begin; number < some.end; ++number) {
    const SampleMap& map = *maps[number];
    pool.share(gram.cols(), [&](Range share, int /*worker*/) {
      map.apply_transposed(gram.view().columns(share), half.view().columns(share));
    });
    if (number + 1 == some.end) gram = {};
    if (number == some.begin) sum = Dense(half.rows(), half.rows());
    pool.share_in_blocks(half.rows(), strip, [&](Range part, int /*worker*/) {
      const Dense term = mapped_back(map, linalg::transposed(half.view().row_block(part)));
      for (Index j = 0; j < term.cols(); ++j) linalg::add_multiple(1, term.col(j), sum.col(part.begin + j));
    });
  }
  return some.empty() ? Dense(half.rows(), half.rows()) : std::move(sum);
}

Dense local_gram_of(LinearOperator& op) {
  Dense gram(op.columns(), op.columns());
  op.add_local_gram({}, gram);
  return gram;
}

double trace_of(const parallel::Communicator& comm, ConstView term) {
  double trace = 0;
  for (Index j = 0; j < term.cols; ++j) trace += term(j, j);
  return comm.sum(trace);
}

/// A T for one map, or those of a stack.
class MappedOperator final : public LinearOperator {
 public:
  MappedOperator(LinearOperator& inner, Maps maps, Stacking stacking, const SampleStack* stack = nullptr)
      : inner_(inner), maps_(std::move(maps)), stacking_(stacking), stack_(stack) {}

  [[nodiscard]] const parallel::Communicator& comm() const override { return inner_.comm(); }
  [[nodiscard]] parallel::ThreadPool& pool() const override { return inner_.pool(); }
  [[nodiscard]] Index rows() const override { return inner_.rows(); }
  [[nodiscard]] Index columns() const override { return maps_[0]->new_columns(); }
  [[nodiscard]] Stacking stacking() const override { return stacking_; }
  [[nodiscard]] std::span<const double> weights() const override { return inner_.weights(); }
  [[nodiscard]] Index value_size() const override { return inner_.value_size(); }
  [[nodiscard]] Index streamed_bytes() const override { return inner_.streamed_bytes(); }
  [[nodiscard]] bool has_float32_passes() const override { return inner_.has_float32_passes(); }
  [[nodiscard]] Index passes() const override { return passes_; }
  void check() const override { inner_.check(); }

  void project(ConstView v, linalg::TallMatrix& projections) override {
    pass_mapped(v, &projections,
                [&](Index /*first*/, ConstView mapped) { inner_.project(mapped, projections); });
  }

  /// Unless the stacking says otherwise, rows are mapped before they are squared, so that an offset which T
  /// removes costs no digits.
  void add_local_gram(ConstView locked, View gram) override {
    if (stacking_.maps_gram && locked.cols == 0) {
      ++passes_;
      const Dense term = mapped_gram(pool(), maps_, {0, copies()}, local_gram_of(inner_));
      for (Index j = 0; j < gram.cols; ++j) linalg::add_multiple(1, term.col(j), gram.col(j));
      return;
    }
    sweep_deflated(locked, linalg::outer_product_width(columns()),
                   [&](ConstView slice) { linalg::add_outer_products(pool(), slice, gram); });
  }

  [[nodiscard]] Dense local_rounded_gram(double scale) override {
    if (10 * inner_.columns() <= 11 * columns()) {  // The inner one is then hardly larger.
      ++passes_;
      return mapped_gram(pool(), maps_, {0, copies()}, inner_.local_rounded_gram(scale));
    }
    Dense gram(columns(), columns());
    add_local_gram({}, gram);
    linalg::scale(gram.storage(), 1 / scale);
    return gram;
  }

  void sweep_deflated(ConstView locked, Index block_rows, const std::function<void(View)>& visit) override {
    ++passes_;
    visit_rows(locked, block_rows, [&](Index /*first_row*/, View block) { visit(block); });
  }

  /// A new column may depend on all the old ones, so whole rows are mapped, and a wide strip of them is kept.
  void sweep_columns(Index width, const std::function<void(Range, View)>& visit) override {
    ++passes_;
    const Index strip_width = width * ceil_div(mebibyte / width, ceil_div(rows() * copies(), comm().size()));
    Dense buffer(std::clamp(strip_width, std::min(width, columns()), columns()), local_rows() * copies());
    for (Index first = 0; first < columns(); first += buffer.rows()) {
      const Range strip = intersect({first, first + buffer.rows()}, {0, columns()});
      visit_rows({}, std::max<Index>(16, 64 * kibibyte / columns()), [&](Index row, ConstView block) {
        linalg::copy(block.row_block(strip), buffer.view().block({0, strip.size()}, {row, row + block.cols}));
      });
      for (Index begin = strip.begin; begin < strip.end; begin += width) {
        const Range part = intersect({begin, begin + width}, strip);
        visit(part, buffer.view().row_block({part.begin - first, part.end - first}));
      }
    }
  }

 private:
  using CopyVisitor = std::function<void(Index first_row, View transposed)>;

  [[nodiscard]] Dense multiply(ConstView v, linalg::TallMatrix* projections,
                               linalg::Precision precision) override {
    Dense sum(columns(), v.cols);
    pass_mapped(v, projections, [&](Index first, ConstView mapped) {
      const Dense products = inner_.local_product(mapped, projections, precision);
      for (Index i = first; i < std::min(first + mapped.cols, v.cols * copies()); ++i) {
        const Dense term =
            mapped_back(*maps_[i % copies()], products.view().columns({i - first, i - first + 1}));
        linalg::add_multiple(1, term.col(0), sum.col(i / copies()));
      }
    });
    return sum;
  }

  [[nodiscard]] Index copies() const { return stacking_.copies; }

  /// Hands out the vectors for A in as few parts as it takes, each with the number of its first: T v for each
  /// vector and copy, and then any that give the means. Meanwhile the projections are just those of the part.
  void pass_mapped(ConstView v, linalg::TallMatrix* projections,
                   const std::function<void(Index first, ConstView mapped)>& pass) {
    ++passes_;
    const bool adds_means = stacking_.has_means && projections != nullptr;
    const Index count = (v.cols + (adds_means ? 1 : 0)) * copies();
    const Index width = stack_ == nullptr
                            ? count
                            : round_up(ceil_div(count, ceil_div(count, widest_pass(inner_.columns()))), 4);
    for (Index first = 0; first < count; first += width) {
      Dense mapped(inner_.columns(), std::min(width, count - first));
      for (Index j = 0; j < mapped.cols(); ++j) {
        const Index vector = (first + j) / copies();
        const Index copy = (first + j) % copies();
        const View column = mapped.view().columns({j, j + 1});
        vector < v.cols ? maps_[copy]->apply(v.columns({vector, vector + 1}), column)
                        : linalg::copy(stack_->averaging_vector(copy), column);
      }
      if (projections != nullptr) projections->focus({first, first + mapped.cols()});
      pass(first, mapped);
    }
    if (projections != nullptr) projections->focus({0, count});
  }

  /// The rows are numbered copy by copy.
  void visit_rows(ConstView locked, Index block_rows, const CopyVisitor& visit) {
    // The old rows take no more room than the caller expects of the new.
    block_rows = std::clamp<Index>(block_rows * columns() / inner_.columns(), 1, block_rows);
    Dense buffer(columns(), std::min(block_rows, local_rows()));
    Index row = 0;
    inner_.sweep_deflated({}, block_rows, [&](ConstView old_rows) {
      const View new_rows = buffer.view().columns({0, old_rows.cols});
      for (Index copy = 0; copy < copies(); ++copy) {
        pool().share(old_rows.cols, [&](Range share, int /*worker*/) {
          maps_[copy]->apply_transposed(old_rows.columns(share), new_rows.columns(share));
          linalg::project_out(locked, new_rows.columns(share));
        });
        visit(copy * local_rows() + row, new_rows);
      }
      row += old_rows.cols;
    });
  }

  LinearOperator& inner_;
  Maps maps_;
  Stacking stacking_;
  const SampleStack* stack_;
  Index passes_ = 0;
};

/// Collective. That of the stack, in one pass that maps no row.
double squared_norm_of(LinearOperator& inner, const SampleStack& stack) {
  std::vector<double> sums(inner.pool().size());
  const Index block_rows = inner.pool().size() * std::max<Index>(4, 32 * kibibyte / inner.columns());
  inner.sweep_deflated({}, block_rows, [&](ConstView rows) {
    inner.pool().share(
        rows.cols, [&](Range share, int worker) { sums[worker] += stack.squared_norm(rows.columns(share)); });
  });
  inner.check();
  return inner.comm().sum(std::reduce(sums.begin(), sums.end()));
}

}  // namespace

MappedMatrix map_samples(LinearOperator& inner, const SampleMap& map) {
  require(map.old_columns() == inner.columns(), "a map that fits the matrix");
  auto op = std::make_unique<MappedOperator>(
      inner, Maps{&map}, Stacking{.added_columns = map.new_columns() - map.old_columns()});
  if (!inner.holds_gram()) {
    const double squared_norm = op->squared_norm({});
    return {std::move(op), squared_norm};
  }
  Dense gram = inner.comm().agree([&] {
    return mapped_gram(inner.pool(), {&map}, {0, 1}, local_gram_of(inner));
  });
  const double trace = trace_of(inner.comm(), gram);
  return {std::make_unique<PresummedOperator>(std::move(op), std::move(gram)), trace};
}

MappedMatrix stack_samples(LinearOperator& inner, double inner_squared_norm, const SampleStack& stack,
                           bool forms_gram) {
  const parallel::Communicator& comm = inner.comm();
  Stacking stacking = stack.stacking();
  Maps maps;
  for (Index number = 0; number < stacking.copies; ++number) maps.push_back(&stack.copy(number));
  require(maps[0]->old_columns() == inner.columns(), "maps that fit the matrix");
  // What the maps remove, such as an offset, would have taken its share of the digits of G.
  const auto keeps_digits = [&](double norm) {
    return norm >= 0.01 * real(stacking.copies) * inner_squared_norm;
  };

  if (forms_gram || inner.holds_gram()) {
    Dense gram = comm.agree([&] { return local_gram_of(inner); });
    inner.check();
    comm.all_reduce(gram.storage(), parallel::Reduce::sum);
    const Range own = even_share(stacking.copies, comm.size(), comm.rank());
    gram = comm.agree([&] { return mapped_gram(inner.pool(), maps, own, std::move(gram)); });
    if (const double trace = trace_of(comm, gram); keeps_digits(trace)) {
      auto op = std::make_unique<MappedOperator>(inner, std::move(maps), stacking, &stack);
      return {std::make_unique<PresummedOperator>(std::move(op), std::move(gram)), trace};
    }
  }
  const double squared_norm = squared_norm_of(inner, stack);
  stacking.maps_gram &= keeps_digits(squared_norm);
  return {std::make_unique<MappedOperator>(inner, std::move(maps), stacking, &stack), squared_norm};
}

}  // namespace eofkit::matrix
