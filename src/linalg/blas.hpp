// Checked calls of BLAS, on the calling thread.
#pragma once

#include <span>
#include <string>

#include "linalg/dense.hpp"

namespace eofkit::linalg {

enum class Op : char { plain = 'N', transposed = 'T' };

/// C ← α op(A) op(B) + β C.
void gemm(double alpha, ConstView a, Op op_a, ConstView b, Op op_b, double beta, View c);

/// The lower triangle of C ← C + A Aᵀ.
void add_outer_products(ConstView a, View c);

[[nodiscard]] Dense times(ConstView a, ConstView b);
/// A B, for a symmetric A of which only the lower triangle is read.
[[nodiscard]] Dense symmetric_times(ConstView a, ConstView b);
/// Aᵀ B.
[[nodiscard]] Dense inner_products(ConstView a, ConstView b);

/// Overwrites the first columns of A with A R, a few rows at a time, so that A is never copied.
void multiply_in_place(View a, ConstView r);

/// X ← X − Q Qᵀ X, for orthonormal columns Q.
void project_out(ConstView q, View x);

[[nodiscard]] double dot(std::span<const double> x, std::span<const double> y);
/// Safe from overflow and underflow.
[[nodiscard]] double norm(std::span<const double> x);
/// y ← y + α x.
void add_multiple(double alpha, std::span<const double> x, std::span<double> y);
/// The sum of one or more matrices of one shape, such as the threads' own, in the first one's memory.
[[nodiscard]] Dense sum_of(std::vector<Dense> terms);

/// Keeps OpenBLAS to one thread while it lives. eofkit runs its own threads, one for each core, and the
/// library's would compete with them.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();

 private:
  int previous_threads_ = 0;
};

/// Why a BLAS other than OpenBLAS is far slower than the processor allows, and what to do about it; empty if
/// it is not.
[[nodiscard]] std::string slow_blas_advice();

/// Such as "OpenBLAS Haswell".
[[nodiscard]] std::string blas_kernel_name();

}  // namespace eofkit::linalg
