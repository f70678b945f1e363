#include "matrix/mapped_operator.hpp"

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

/// Tᵀ G T, from the lower triangle of G.
Dense mapped_gram(const SampleMap& map, Dense gram) {
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = j + 1; i < gram.rows(); ++i) gram(j, i) = gram(i, j);
  }
  gram = mapped_back(map, gram);
  gram = linalg::transposed(gram);
  return mapped_back(map, gram);
}

class MappedOperator final : public LinearOperator {
 public:
  MappedOperator(LinearOperator& inner, const SampleMap& map) : inner_(inner), map_(map) {}

  [[nodiscard]] const parallel::Communicator& comm() const override { return inner_.comm(); }
  [[nodiscard]] parallel::ThreadPool& pool() const override { return inner_.pool(); }
  [[nodiscard]] Index rows() const override { return inner_.rows(); }
  [[nodiscard]] Index columns() const override { return map_.new_columns(); }
  [[nodiscard]] std::span<const double> weights() const override { return inner_.weights(); }
  [[nodiscard]] Index value_size() const override { return inner_.value_size(); }
  [[nodiscard]] Index streamed_bytes() const override { return inner_.streamed_bytes(); }
  [[nodiscard]] bool has_float32_passes() const override { return inner_.has_float32_passes(); }
  [[nodiscard]] Index passes() const override { return passes_; }
  void check() const override { inner_.check(); }

  void project(ConstView v, linalg::TallMatrix& projections) override {
    ++passes_;
    inner_.project(mapped(v), projections);
  }

  /// Rows are mapped before they are squared, so that an offset which T removes costs no digits.
  void add_local_gram(ConstView locked, View gram) override {
    sweep_deflated(locked, linalg::outer_product_width(columns()),
                   [&](ConstView slice) { linalg::add_outer_products(pool(), slice, gram); });
  }

  [[nodiscard]] Dense local_rounded_gram(double scale) override {
    if (10 * inner_.columns() <= 11 * columns()) {  // The inner one is then hardly larger.
      ++passes_;
      return mapped_gram(map_, inner_.local_rounded_gram(scale));
    }
    Dense gram(columns(), columns());
    add_local_gram({}, gram);
    linalg::scale(gram.storage(), 1 / scale);
    return gram;
  }

  void sweep_deflated(ConstView locked, Index block_rows, const std::function<void(View)>& visit) override {
    ++passes_;
    visit_rows(locked, block_rows, visit);
  }

  /// A new column may depend on all the old ones, so whole rows are mapped, and a wide strip of them is kept.
  void sweep_columns(Index width, const std::function<void(Range, View)>& visit) override {
    ++passes_;
    const Index strip_width = width * ceil_div(mebibyte / width, ceil_div(rows(), comm().size()));
    Dense buffer(std::clamp(strip_width, std::min(width, columns()), columns()), local_rows());
    for (Index first = 0; first < columns(); first += buffer.rows()) {
      const Range strip = intersect({first, first + buffer.rows()}, {0, columns()});
      Index row = 0;
      visit_rows({}, std::max<Index>(16, 64 * kibibyte / columns()), [&](ConstView block) {
        linalg::copy(block.row_block(strip), buffer.view().block({0, strip.size()}, {row, row + block.cols}));
        row += block.cols;
      });
      for (Index begin = strip.begin; begin < strip.end; begin += width) {
        const Range part = intersect({begin, begin + width}, strip);
        visit(part, buffer.view().row_block({part.begin - first, part.end - first}));
      }
    }
  }

 private:
  [[nodiscard]] Dense multiply(ConstView v, linalg::TallMatrix* projections,
                               linalg::Precision precision) override {
    ++passes_;
    return mapped_back(map_, inner_.local_product(mapped(v), projections, precision));
  }

  [[nodiscard]] Dense mapped(ConstView v) const {
    Dense result(map_.old_columns(), v.cols);
    map_.apply(v, result);
    return result;
  }

  void visit_rows(ConstView locked, Index block_rows, const std::function<void(View)>& visit) {
    // The old rows take no more room than the caller expects of the new.
    block_rows = std::clamp<Index>(block_rows * columns() / inner_.columns(), 1, block_rows);
    Dense buffer(columns(), std::min(block_rows, local_rows()));
    inner_.sweep_deflated({}, block_rows, [&](ConstView old_rows) {
      const View new_rows = buffer.view().columns({0, old_rows.cols});
      pool().share(old_rows.cols, [&](Range share, int /*worker*/) {
        map_.apply_transposed(old_rows.columns(share), new_rows.columns(share));
        linalg::project_out(locked, new_rows.columns(share));
      });
      visit(new_rows);
    });
  }

  LinearOperator& inner_;
  const SampleMap& map_;
  Index passes_ = 0;
};

}  // namespace

MappedMatrix map_samples(LinearOperator& inner, const SampleMap& map) {
  require(map.old_columns() == inner.columns(), "a map that fits the matrix");
  auto op = std::make_unique<MappedOperator>(inner, map);
  if (!inner.holds_gram()) {
    const double squared_norm = op->squared_norm({});
    return {std::move(op), squared_norm};
  }
  Dense gram = inner.comm().agree([&] {
    Dense held(inner.columns(), inner.columns());
    inner.add_local_gram({}, held);
    return mapped_gram(map, std::move(held));
  });
  double trace = 0;
  for (Index j = 0; j < gram.cols(); ++j) trace += gram(j, j);
  trace = inner.comm().sum(trace);
  return {std::make_unique<PresummedOperator>(std::move(op), std::move(gram)), trace};
}

}  // namespace eofkit::matrix
