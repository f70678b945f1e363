// The passes over the matrix. The instruction set is chosen at run time, so one binary serves a mixed
// cluster.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>

#include "linalg/dense.hpp"

namespace eofkit::linalg {

/// Some whole rows of X, unweighted, and their weights w. They stand for the rows of A = diag(√w) X.
struct Panel {
  std::variant<std::span<const float* const>, std::span<const double* const>> rows;
  std::span<const double> weights;
  Index columns = 0;

  [[nodiscard]] Index size() const { return std::ssize(weights); }
  [[nodiscard]] Panel part(Range range) const;
};

/// Of the arithmetic. `float32` applies to several vectors and rows held so, and is up to twice as fast. Its
/// sums are short and are added up in float64, so its errors average out over the rows.
enum class Precision : std::uint8_t { float64, float32 };

/// In bytes. A product with several vectors reads longer rows from memory twice.
[[nodiscard]] Index longest_cached_row();

/// Z ← Z + Aᵀ A V in one pass, which uses each row twice. If `projections` has
/// columns, it receives X V.
void add_gram_product(const Panel& panel, ConstView v, View z, View projections = {},
                      Precision precision = Precision::float64);

/// The lower triangle of factor × Aᵀ A, with float32 arithmetic. The factor must bring the rows to order 1.
[[nodiscard]] Dense rounded_gram(const Panel& panel, double factor);

/// Writes `columns` of the panel's rows of A as the columns of `transposed`.
void copy_transposed(const Panel& panel, Range columns, View transposed);

/// The instruction set that the kernels use, such as "AVX2".
[[nodiscard]] std::string instruction_set();

/// Calls `work` once with the kernels switched to each instruction set that this processor has. For tests and
/// benchmarks; no other thread may use the kernels meanwhile.
void for_each_instruction_set(const std::function<void()>& work);

}  // namespace eofkit::linalg
