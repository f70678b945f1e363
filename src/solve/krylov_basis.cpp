#include "solve/krylov_basis.hpp"

#include <cmath>

#include "core/random.hpp"
#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "linalg/tall_qr.hpp"

namespace eofkit::solve {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

KrylovBasis::KrylovBasis(const Problem& problem, Index block, Index capacity)
    : problem_(problem),
      comm_(problem.op.comm()),
      multiplicity_(problem.op.stacking().multiplicity()),
      own_(even_share(problem.op.columns() / multiplicity_, comm_.size(), comm_.rank())),
      block_(block),
      capacity_(capacity) {
  require(capacity + block <= problem.free_dimension(), "room for the Krylov space");
  own_ = {multiplicity_ * own_.begin, multiplicity_ * own_.end};
  comm_.agree([&] {
    basis_ = Dense(own_.size(), capacity + block);
    if (comm_.is_root()) projection_ = Dense(capacity, capacity);
  });
  const linalg::Eigenpairs& saved = problem.resume.pairs;
  if (problem.resume.is_coarse && saved.size() >= problem.count) {
    linalg::gemm(1, saved.vectors.view().block(own_, {0, problem.count}), Op::plain,
                 linalg::random_matrix(problem.count, block, problem.seed), Op::plain, 0, next_block());
  } else if (problem.resume.block == block && saved.size() <= capacity) {
    size_ = restart_size_ = saved.size();
    linalg::copy(saved.vectors.view().row_block(own_), basis_.view().columns({0, size_ + block}));
    for (Index j = 0; j < size_ && comm_.is_root(); ++j)
      largest_entry_ = std::max(largest_entry_, projection_(j, j) = saved.values[j]);
    remainder_ = Dense(block, block);
    draws_ = size_ + 1;
    return;
  }
  normalise(next_block(), 1);  // The block is zero, so all its directions become random ones.
  reorthogonalise();
}

Dense KrylovBasis::project(View block, Index columns) const {
  const ConstView locked = problem_.locked.row_block(own_);
  const ConstView q = basis_.view().columns({0, columns});
  parallel::ThreadPool& pool = problem_.op.pool();
  const Range in_locked = {columns, columns + locked.cols};
  std::vector<Dense> parts(pool.size(), Dense(in_locked.end, block.cols));
  pool.share(block.rows, [&](Range rows, int worker) {
    const View part = parts[worker];
    linalg::gemm(1, q.row_block(rows), Op::transposed, block.row_block(rows), Op::plain, 0,
                 part.row_block({0, columns}));
    linalg::gemm(1, locked.row_block(rows), Op::transposed, block.row_block(rows), Op::plain, 0,
                 part.row_block(in_locked));
  });
  Dense sum = linalg::sum_of(std::move(parts));
  comm_.all_reduce(sum.storage(), parallel::Reduce::sum);
  pool.share(block.rows, [&](Range rows, int /*worker*/) {
    linalg::gemm(-1, q.row_block(rows), Op::plain, sum.view().row_block({0, columns}), Op::plain, 1,
                 block.row_block(rows));
    linalg::gemm(-1, locked.row_block(rows), Op::plain, sum.view().row_block(in_locked), Op::plain, 1,
                 block.row_block(rows));
  });
  return sum;
}

KrylovBasis::Normalised KrylovBasis::normalise(View block, double negligible) {
  if (is_complex()) linalg::restore_pairs(block);
  Dense triangle =
      linalg::tall_triangle(comm_, problem_.op.pool(), block, std::vector<double>(block.rows, 1.0));
  // W V / σ is orthonormal, from the SVD of R. Unlike W R⁻¹, it shows which directions are only rounding
  // errors.
  linalg::Eigenpairs directions;
  if (comm_.is_root()) directions = paired_for(problem_.op, linalg::right_singular_pairs(triangle));
  comm_.broadcast(directions);
  const double shortest = directions.values.back();
  directions.truncate(
      std::ranges::count_if(directions.values, [&](double length) { return length > negligible; }));
  for (Index j = 0; j < directions.size(); ++j)
    linalg::scale(directions.vectors.col(j), 1 / directions.values[j]);
  linalg::multiply_in_place(block, directions.vectors);
  Dense fresh = linalg::random_matrix(block.rows, block.cols - directions.size(),
                                      RandomSequence(problem_.seed).bits(draws_++), own_.begin);
  linalg::scale(fresh.storage(), 1 / std::sqrt(real(problem_.op.columns())));
  linalg::copy(fresh, block.columns({directions.size(), block.cols}));
  if (is_complex()) linalg::restore_pairs(block);
  return {std::move(triangle), shortest};
}

// Scaling up a short direction scales up what rounding left of Q in it, so rounds go on until one finds none
// short. One is enough, unless the products have added little but rounding errors, as for equal eigenvalues.
void KrylovBasis::reorthogonalise() {
  for (double shortest = 0; shortest < 0.5;) {
    project(next_block(), size_);
    shortest = normalise(next_block(), 1e-8).shortest;
  }
}

Dense KrylovBasis::next_product(linalg::Precision precision) {
  const Dense vectors = linalg::stack_rows(comm_, next_block().every(multiplicity_));
  Dense product = linalg::sum_and_share_rows(comm_, problem_.op.local_product(vectors, nullptr, precision),
                                             multiplicity_);
  linalg::scale(product.storage(), 1 / problem_.scale);
  return is_complex() ? linalg::paired(product) : std::move(product);
}

void KrylovBasis::expand(linalg::Precision precision) {
  if (size_ == restart_size_) precision = linalg::Precision::float64;
  const Dense product = next_product(precision);
  size_ += block_;
  const View next = next_block();
  linalg::copy(product, next);

  const Dense coefficients = project(next, size_);
  // A block couples only to the one before. What float32 shows of the others is its rounding, which in H
  // would spoil the pairs that have converged.
  const Index first_coupled = precision == linalg::Precision::float32 ? size_ - 2 * block_ : 0;
  for (Index j = 0; j < block_ && comm_.is_root(); ++j) {
    for (Index i = first_coupled; i < size_; ++i) {
      projection_(size_ - block_ + j, i) = coefficients(i, j);
      largest_entry_ = std::max(largest_entry_, std::abs(coefficients(i, j)));
    }
    // The diagonal of a Hermitian matrix is real.
    if (is_complex() && j % 2 == 1) projection_(size_ - block_ + j, size_ - block_ + j - 1) = 0;
  }
  // With locked vectors, the first projection can leave rounding errors of their far larger eigenvalues.
  if (problem_.locked.cols > 0) project(next, size_);
  remainder_ = normalise(next, 1e-14 * largest_entry_).triangle;
  reorthogonalise();
}

KrylovBasis::Ritz KrylovBasis::ritz(Index count) const {
  return comm_.from_root([&] {
    const ConstView h = projection_.view().block({0, size_}, {0, size_});
    Ritz result{paired_for(problem_.op, linalg::leading_eigenpairs(Dense(h), count))};
    const std::vector<double>& values = result.pairs.values;
    const Dense residuals =
        linalg::times(remainder_, result.pairs.vectors.view().row_block({size_ - block_, size_}));
    const auto residual_of = [&](Index j) {
      return linalg::norm(residuals.col(j)) / std::max(values[j], residual_floor * values[0]);
    };
    for (Index j = 0; j < std::min(count, problem_.count); ++j)
      result.residual = std::max(result.residual, residual_of(j));
    if (count > problem_.count) result.next_residual = residual_of(problem_.count);
    return result;
  });
}

Interim KrylovBasis::interim(Index count) {
  if (size_ == 0) return {};
  const Ritz kept = ritz(std::min(count, size_));
  Dense own = linalg::times(basis_.view().columns({0, size_}), kept.pairs.vectors);
  own.append(next_block());
  return {{kept.pairs.values, linalg::stack_rows(comm_, own)}, block_};
}

void KrylovBasis::restart(const Ritz& kept) {
  const Dense next(next_block());
  linalg::multiply_in_place(problem_.op.pool(), basis_.view().columns({0, size_}), kept.pairs.vectors);
  size_ = restart_size_ = kept.pairs.size();
  linalg::copy(next, next_block());
  if (!comm_.is_root()) return;
  // The next expansion finds how the kept vectors couple to the new block.
  std::ranges::fill(projection_.storage(), 0.0);
  for (Index j = 0; j < size_; ++j) projection_(j, j) = kept.pairs.values[j];
}

Outcome KrylovBasis::extract(const Ritz& found) const {
  const Index count = std::min(problem_.count + 1, found.pairs.size());
  const Dense own =
      linalg::times(basis_.view().columns({0, size_}), found.pairs.vectors.view().columns({0, count}));
  return Outcome::of(
      {{found.pairs.values.begin(), found.pairs.values.begin() + count}, linalg::stack_rows(comm_, own)},
      problem_.count, found.next_residual);
}

}  // namespace eofkit::solve
