#pragma once

#include "solve/method.hpp"

namespace eofkit::solve {

/// A block Krylov space of G, with thick restarts and full reorthogonalisation:
///
///     G Q = Q H + W Eᵀ,   where E picks the last block, and W is orthogonal to Q.
///
/// Q is split by rows across ranks, so the work on it shrinks as ranks are added. Only H lives on rank 0.
/// Every member that does work is collective. For a complex operator all columns are paired, so the space is
/// a complex one, and only half of them are multiplied.
class KrylovBasis {
 public:
  /// The best approximations in the space. The vectors are coordinates in Q.
  struct Ritz {
    linalg::Eigenpairs pairs;
    double residual = 0;  ///< The largest among the problem's `count` leading pairs.
    double next_residual = 0;
    void serialize(auto& archive) { archive(pairs, residual, next_residual); }
  };

  /// Starts from the problem's interim if that is of such a space, and otherwise from a random block.
  /// `capacity + block` must not exceed the free dimension.
  KrylovBasis(const Problem& problem, Index block, Index capacity);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool is_full() const { return size_ + block_ > capacity_; }

  /// Adds a block, with one pass over the matrix. The first after a restart is in float64.
  void expand(linalg::Precision precision);
  [[nodiscard]] Ritz ritz(Index count) const;
  /// What a restart that keeps up to `count` pairs would leave. It changes nothing.
  [[nodiscard]] Interim interim(Index count);
  /// Shrinks the space to the span of these pairs.
  void restart(const Ritz& kept);
  /// The problem's `count` leading pairs and the next, with whole vectors.
  [[nodiscard]] Outcome extract(const Ritz& found) const;

 private:
  /// What a block was before it was made orthonormal.
  struct Normalised {
    linalg::Dense triangle;  ///< Its R, on rank 0.
    double shortest = 0;     ///< Its smallest singular value.
  };

  /// This rank's rows of G times the next block.
  [[nodiscard]] linalg::Dense next_product(linalg::Precision precision);
  /// Takes the locked vectors and the first `columns` of Q out of `block`, and returns Qᵀ block.
  linalg::Dense project(linalg::View block, Index columns) const;
  /// Makes the columns orthonormal. Directions that are shorter than `negligible` become random ones.
  Normalised normalise(linalg::View block, double negligible);
  /// Makes the next block, whose columns are of about unit length, orthonormal to Q and the locked vectors.
  void reorthogonalise();
  [[nodiscard]] bool is_complex() const { return multiplicity_ == 2; }
  /// The block after the last is always ready for the next pass.
  [[nodiscard]] linalg::View next_block() { return basis_.view().columns({size_, size_ + block_}); }

  const Problem& problem_;
  const parallel::Communicator& comm_;
  Index multiplicity_;
  Range own_;  ///< This rank's rows of Q.
  Index block_;
  Index capacity_;
  Index size_ = 0;
  Index restart_size_ = 0;

  linalg::Dense basis_;
  linalg::Dense projection_;  ///< The lower triangle of H.
  linalg::Dense remainder_;   ///< The triangle of W.
  double largest_entry_ = 0;  ///< Of H, as a measure of G.
  std::uint64_t draws_ = 0;
};

}  // namespace eofkit::solve
