#include "solve/cross/cost.hpp"

#include <cmath>

#include "matrix/cpu_operator.hpp"
#include "solve/cross/side.hpp"

namespace eofkit::solve::cross {
namespace {

/// Eigensolvers run at a fraction of the rate of products, which this makes up for.
double eigenproblem_flops(double order) { return 10 * order * order * order; }

double own_factor_flops(Index rows, Index columns) {
  const double n = real(columns);
  return rows < columns ? 50 * real(rows) * n : (real(rows) + n) * n * n;
}

Index least_capacity(Index count, Index block) { return 2 * count + 4 * block; }

double basis_bytes(const Extents& shape, Index count, const BasisSize& size) {
  const double n = real(shape.columns);
  const double capacity = real(size.capacity);
  // Four bases, and half as much again in a restart. What that keeps is saved, in four forms on its way.
  const double shared_out = 7 * capacity * n / real(shape.ranks);
  const double saved = shape.keeps_progress ? 4 * 4 * real(count + 2 * size.block) * n : 0;
  return 8 * (shared_out + saved + 16 * capacity * capacity + 6 * n * real(count)) +
         matrix::product_bytes(shape.columns, size.block, shape.threads);
}

double total_bytes(const Extents& shape, Index count) {
  const Index vectors = shape.narrow_rows <= few_rows
                            ? 4 * shape.narrow_rows
                            : 3 * (count + most_rounds * probes_in_round) + 4 * probes_in_round;
  return 8 * real(shape.columns) * real(vectors + 4 * count) +
         matrix::product_bytes(shape.columns, std::min(Side::widest_pass, shape.narrow_rows), shape.threads);
}

}  // namespace

bool probes_wide_side(const Extents& shape) {
  return !shape.holds_gram && 4 * shape.narrow_rows < std::min(shape.wide_rows, shape.columns);
}

Cost factoring_cost(const Extents& shape, Index count) {
  const bool probes = probes_wide_side(shape);
  const double n = real(shape.columns);
  const double narrow = shape.holds_gram ? n : std::min(n, real(shape.narrow_rows));
  const double wide = probes ? narrow : shape.holds_gram ? n : std::min(n, real(shape.wide_rows));
  const double second_factor =
      probes ? (4 * real(shape.wide_rows) + 8 * narrow) * n * narrow + 2 * eigenproblem_flops(narrow)
             : own_factor_flops(shape.wide_rows, shape.columns);
  const double workspace = std::max(3 * n * wide, 4 * narrow * wide + 5 * narrow * narrow);
  const Index pass_width = probes ? std::min(Side::widest_pass, shape.narrow_rows) : 0;
  return {.is_possible = wide < 20'000,  // LAPACK's workspace sizes would overflow.
          .flops = own_factor_flops(shape.narrow_rows, shape.columns) + second_factor +
                   (2 * n + narrow) * narrow * wide + eigenproblem_flops(narrow),
          .bytes = 8 * (n * (narrow + wide + 6 * real(count) + 32) + workspace) + 2 * real(mebibyte) +
                   matrix::product_bytes(shape.columns, pass_width, shape.threads)};
}

BasisSize basis_size(const Extents& shape, Index count, Index block, double spare_bytes) {
  const Index least = least_capacity(count, block);
  BasisSize size{block, std::max(least, std::min(2 * count + 20 * block, shape.columns - 1 - block))};
  while (size.capacity - block >= least && basis_bytes(shape, count, size) > spare_bytes)
    size.capacity -= block;
  return size;
}

double step_flops(const Extents& shape, const BasisSize& size) {
  return real(size.block * shape.columns) *
         real(4 * (shape.narrow_rows + shape.wide_rows) + 50 * size.capacity);
}

Cost iteration_cost(const Extents& shape, Index count, const BasisSize& size) {
  const double steps = 7 + 3 * real(count) / real(size.block) + real(probes_in_round) / real(size.block);
  return {.is_possible = size.capacity + size.block < shape.columns,
          .flops = steps * step_flops(shape, size) + 4 * eigenproblem_flops(real(size.capacity)),
          .bytes = std::max(basis_bytes(shape, count, size), total_bytes(shape, count))};
}

bool prefers_factoring(const Cost& factoring, const Cost& iteration) {
  return factoring.is_possible && (!iteration.is_possible || factoring.flops < 2 * iteration.flops + 2e10);
}

}  // namespace eofkit::solve::cross
