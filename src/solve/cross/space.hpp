#pragma once

#include "solve/cross/side.hpp"

namespace eofkit::solve::cross {

/// Collective. Xᵀ Y, for matrices whose rows are shared out among the ranks.
[[nodiscard]] linalg::Dense summed_products(const parallel::Communicator& comm, linalg::ConstView x,
                                            linalg::ConstView y);

/// Collective. Brings `products` = Xᵀ Y up to date for the columns that X and Y have gained.
void update_products(const parallel::Communicator& comm, linalg::ConstView x, linalg::ConstView y,
                     linalg::Dense& products);

/// The span of A P among a side's points, held as an orthonormal basis P of samples and its images G P. P is
/// not made orthonormal under G, which may be singular, so that the images stay exact to rounding.
/// The rows of both are shared out evenly among the ranks. Members that do work are collective.
class Space {
 public:
  Space(Side& side, Index capacity, std::uint64_t seed);

  [[nodiscard]] Range own_rows() const { return own_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] linalg::ConstView basis() const { return basis_.view().columns({0, size_}); }
  [[nodiscard]] linalg::ConstView images() const { return images_.view().columns({0, size_}); }
  [[nodiscard]] linalg::ConstView last_images(Index count) const {
    return images().columns({size_ - count, size_});
  }
  /// Pᵀ G P.
  [[nodiscard]] linalg::ConstView projected_gram();

  /// Adds a vector for each of the block's, in one pass. Those that bring nothing new become random ones.
  void extend(linalg::ConstView block, linalg::Precision precision);
  /// A basis of some vectors that lie in the span of P, followed by its images.
  [[nodiscard]] linalg::Dense restricted_to(linalg::ConstView vectors) const;
  /// Starts again from such a matrix.
  void assign(linalg::ConstView basis_and_images);

 private:
  /// Makes the block orthonormal, and returns the least share of a vector's length that was left.
  double orthonormalise(linalg::View block);
  [[nodiscard]] double length_of(std::span<const double> own_part) const;

  Side& side_;
  const parallel::Communicator& comm_;
  Range own_;
  std::uint64_t seed_;
  Index size_ = 0;
  linalg::Dense basis_;
  linalg::Dense images_;
  linalg::Dense projected_gram_;
};

}  // namespace eofkit::solve::cross
