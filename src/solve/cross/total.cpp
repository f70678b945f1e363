// For orthonormal U among the left points, ‖C‖² = ‖Cᵀ U‖² + E ‖Cᵀ (I − U Uᵀ) g‖² over random signs g. U
// starts as the modes found, and takes in each round's vectors C Cᵀ g if the error is still too large
// (Hutch++, by Meyer et al. 2021). Every term is a square, so the estimate is as good for weak coupling as
// for strong.

#include <cmath>
#include <numeric>

#include "core/random.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "solve/cross/routes.hpp"

namespace eofkit::solve::cross {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;

/// zᵀ G z for each column, from its image.
std::vector<double> quadratic_forms(ConstView vectors, ConstView images) {
  std::vector<double> forms(vectors.cols);
  for (Index j = 0; j < vectors.cols; ++j) forms[j] = linalg::dot(vectors.col(j), images.col(j));
  return forms;
}

double trace_along(Side& side, ConstView vectors) {
  const std::vector<double> forms = quadratic_forms(vectors, side.product(vectors));
  return std::reduce(forms.begin(), forms.end());
}

/// Aᵀ g, in one pass. A point's signs are the bits of one random number, which depends only on its label.
Dense random_series(Side& side, std::span<const Index> labels, Index round) {
  static_assert(probes_in_round <= 64);
  matrix::LinearOperator& op = side.op();
  const RandomSequence sequence(round);
  const double entry = 1 / std::sqrt(side.squared_norm());
  Dense series(op.columns(), probes_in_round);
  op.sweep_deflated({}, std::max<Index>(32, 256 * kibibyte / op.columns()), [&](ConstView rows) {
    Dense signs(rows.cols, probes_in_round);
    for (Index i = 0; i < rows.cols; ++i) {
      std::uint64_t bits = sequence.bits(labels[i]);
      for (Index j = 0; j < probes_in_round; ++j, bits >>= 1U)
        signs(i, j) = (bits & 1U) != 0 ? entry : -entry;
    }
    labels = labels.subspan(rows.cols);
    op.pool().share(rows.rows, [&](Range share, int /*worker*/) {
      linalg::gemm(1, rows.row_block(share), Op::plain, signs, Op::plain, 1, series.view().row_block(share));
    });
  });
  op.check();
  op.comm().all_reduce(series.storage(), parallel::Reduce::sum);
  return series;
}

/// U = A P, as P and the series AᵀU.
struct Deflation {
  Dense coefficients;
  Dense series;

  /// Aᵀ g ← Aᵀ (I − U Uᵀ) g.
  void clear_series(Dense& z) const {
    linalg::gemm(-1, series, Op::plain, linalg::inner_products(coefficients, z), Op::plain, 1, z);
  }
  /// A p ← (I − U Uᵀ) A p.
  void clear_coefficients(Dense& p) const {
    linalg::gemm(-1, coefficients, Op::plain, linalg::inner_products(series, p), Op::plain, 1, p);
  }

  /// Adds what is new in A times the vectors, and returns the series of that.
  Dense take_in(Side& side, Dense vectors) {
    const parallel::Communicator& comm = side.op().comm();
    comm.from_root([&] {
      clear_coefficients(vectors);
      linalg::orthonormalise(vectors);
      clear_coefficients(vectors);
    });
    comm.broadcast(vectors);
    const Dense images = side.product(vectors);
    const Dense mixture = comm.from_root([&] {
      Dense all = whitening(linalg::inner_products(vectors, images));
      // Directions that A all but annuls would not be orthogonal to U.
      Index sound = 0;
      while (sound < all.cols() && linalg::norm(all.col(sound)) < 1e6) ++sound;
      all.resize_cols(sound);
      return all;
    });
    Dense added = linalg::times(images, mixture);
    coefficients.append(linalg::times(vectors, mixture));
    series.append(added);
    return added;
  }
};

Total mean_beside(double known, const std::vector<double>& samples) {
  const double count = real(std::ssize(samples));
  const double mean = std::reduce(samples.begin(), samples.end()) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  const double total = known + std::max(mean, 0.0);
  const double error = std::sqrt(squares / (count - 1) / count);
  return {total, error < 1e-12 * total ? 0 : error};
}

}  // namespace

Total total_beside(Side& left, Side& right, const Triplets& found, std::span<const Index> labels,
                   parallel::Progress& progress) {
  const parallel::Communicator& comm = left.op().comm();
  const bool is_left_narrow = left.op().rows() <= right.op().rows();
  if (Side& narrow = is_left_narrow ? left : right; narrow.op().rows() <= few_rows) {
    Dense factor = narrow.factor();
    comm.broadcast(factor);
    Total total{trace_along(is_left_narrow ? right : left, factor), 0};
    comm.broadcast(total);
    return total;
  }

  require(std::ssize(labels) == left.op().local_rows(), "a label for each row");
  Deflation deflation{found.right, found.left};
  for (Index j = 0; j < found.size(); ++j) linalg::scale(deflation.coefficients.col(j), 1 / found.values[j]);
  double known = linalg::dot(found.values, found.values);
  for (Index round = 1;; ++round) {
    progress.offer();
    Dense series = random_series(left, labels, round);
    deflation.clear_series(series);
    Dense images = right.product(series, linalg::Precision::float32);
    const Total total = comm.from_root([&] { return mean_beside(known, quadratic_forms(series, images)); });
    if (total.standard_error <= 0.007 * total.value || round == most_rounds) return total;
    known += trace_along(right, deflation.take_in(left, std::move(images)));
  }
}

}  // namespace eofkit::solve::cross
