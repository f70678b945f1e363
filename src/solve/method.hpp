// What the driver asks of a method. Each method is one function, in a file of its own.
#pragma once

#include <cmath>
#include <limits>

#include "linalg/complex/complex_vectors.hpp"
#include "matrix/linear_operator.hpp"
#include "solve/cost_model.hpp"

namespace eofkit::solve {

/// Residuals are relative to the eigenvalue, but to no less than this fraction of the largest one.
inline constexpr double residual_floor = 1e-5;

/// How far an iterative method has come.
struct Interim {
  /// For a block method: Ritz vectors with their values, followed by the block that the next pass takes. For
  /// ARPACK: one vector to start from, and no values.
  linalg::Eigenpairs pairs;
  Index block = 0;

  /// Not saved. Whether it was made for a looser tolerance, and so may have too much rounding to go on from.
  bool is_coarse = false;

  void serialize(auto& archive) { archive(pairs, block); }
};

/// The leading eigenpairs of G = P AᵀA P / scale, where P = I − L Lᵀ removes the locked vectors L. For
/// a complex operator, those and the outcome's vectors are paired, and the count is even.
struct Problem {
  matrix::LinearOperator& op;
  linalg::ConstView locked;  ///< n × l, orthonormal, the same on every rank.
  double scale = 1;          ///< Brings G's trace to about 1, since some methods have absolute thresholds.
  Index count = 1;
  double tolerance = 1e-8;
  Index last_pass = 0;     ///< The method stops when the operator has made this many passes.
  std::uint64_t seed = 0;  ///< Of random start vectors.
  /// Whether the method may use float32 arithmetic where it expects to meet the tolerance all the same.
  bool may_round = false;
  /// To go on from, if it has vectors.
  Interim resume;
  /// Collective, and called between passes. If a checkpoint is due, it calls its argument, which is
  /// collective too and gives the interim on rank 0, unless that is empty. It throws for a stop.
  std::function<void(const std::function<Interim()>&)> offer =
      [](const std::function<Interim()>& /*unused*/) {};

  [[nodiscard]] bool has_passes_left() const { return op.passes() < last_pass; }
  /// The dimension of the space that is not locked.
  [[nodiscard]] Index free_dimension() const { return op.columns() - locked.cols; }
};

/// Eigenpairs in the form that outcomes have for this operator.
[[nodiscard]] inline linalg::Eigenpairs paired_for(const matrix::LinearOperator& op,
                                                   linalg::Eigenpairs pairs) {
  if (op.stacking().is_complex) return linalg::in_pairs(std::move(pairs));
  return pairs;
}

/// What is known of the eigenpair that follows those asked for.
struct NextPair {
  double value = 0;  ///< At most the eigenvalue.
  /// The eigenvalue is within this fraction above the value; infinite if nothing is known.
  double residual = std::numeric_limits<double>::infinity();
  linalg::Dense vector;

  [[nodiscard]] bool is_known() const { return std::isfinite(residual); }
  /// Takes the pair at a position, if there is one.
  [[nodiscard]] static NextPair among(const linalg::Eigenpairs& pairs, Index position, double residual) {
    if (position >= pairs.size()) return {};
    return {std::max(0.0, pairs.values[position]), residual,
            linalg::Dense(pairs.vectors.view().columns({position, position + 1}))};
  }
  void serialize(auto& archive) { archive(value, residual, vector); }
};

/// The same on every rank.
struct Outcome {
  linalg::Eigenpairs pairs;  ///< Of G. Empty if the method stopped short.
  /// If it did, the largest residual that the method estimated; infinite if it had no estimate yet.
  double shortfall = std::numeric_limits<double>::infinity();
  /// The method may have missed copies of an eigenvalue that it found this many times.
  Index sure_multiplicity = std::numeric_limits<Index>::max();

  NextPair next;
  /// AᵀA times the vectors, if a Gram matrix in float64 gave them cheaply. A checkpoint does not keep these.
  linalg::Dense products;

  /// The first `count` of these pairs, and as `next` any that follows, with this residual.
  [[nodiscard]] static Outcome of(linalg::Eigenpairs pairs, Index count, double next_residual) {
    NextPair next = NextPair::among(pairs, count, next_residual);
    pairs.truncate(count);
    return {.pairs = std::move(pairs), .next = std::move(next)};
  }
  [[nodiscard]] bool converged() const { return pairs.size() > 0; }
  void serialize(auto& archive) { archive(pairs, shortfall, sure_multiplicity, next); }
};

struct BlockBudget {
  Index block = 8;
  double pass_seconds = 0;
  /// The method stops early, with passes left, if it expects to need longer than this.
  double alternative_seconds = std::numeric_limits<double>::infinity();
};

/// Collective, all of them. cost_model.hpp says which have room for a given problem.
[[nodiscard]] Outcome solve_by_arpack(const Problem& problem);
[[nodiscard]] Outcome solve_by_block_krylov(const Problem& problem, const BlockBudget& budget);
[[nodiscard]] Outcome solve_by_gram(const Problem& problem, Index largest_local_order = largest_local_gram);
/// Stops short if float32 holds too few digits of the wanted eigenvalues.
[[nodiscard]] Outcome solve_by_rounded_gram(const Problem& problem);
/// Ignores the tolerance.
[[nodiscard]] Outcome solve_by_sketching(const Problem& problem);

}  // namespace eofkit::solve
