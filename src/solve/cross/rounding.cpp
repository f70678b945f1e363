// A series that a Gram matrix has made with the gain g is off by ε / g, and the other Gram matrix may magnify
// that far beyond the mode's own size. It does so along the earlier modes, where the error can be taken out,
// and where the other gain is the larger, in which case that side's series can be made from this one.

#include <cmath>

#include "linalg/blas.hpp"
#include "solve/cross/routes.hpp"

namespace eofkit::solve::cross {

using linalg::ConstView;
using linalg::Dense;

Dense along_earlier_modes(Dense products, std::span<const double> values) {
  for (Index j = 0; j < products.cols(); ++j) {
    for (Index i = 0; i < products.rows(); ++i) products(i, j) = i < j ? products(i, j) / values[i] : 0;
  }
  return products;
}

void clear_rounding(Side& left, Side& right, Triplets& modes) {
  const parallel::Communicator& comm = left.op().comm();
  const auto clear = [&](Dense& own, ConstView other) {
    const Dense errors =
        linalg::times(own, along_earlier_modes(linalg::inner_products(other, own), modes.values));
    for (Index j = 0; j < own.cols(); ++j) linalg::add_multiple(-1, errors.col(j), own.col(j));
  };
  const auto clear_both = [&] {
    for (int round = 0; round < 2; ++round) {
      clear(modes.left, modes.right);
      clear(modes.right, modes.left);
    }
  };
  comm.from_root(clear_both);
  comm.broadcast(modes);
  const Dense left_images = left.product(modes.right);
  const Dense right_images = right.product(modes.left);
  comm.from_root([&] {
    for (Index j = 0; j < modes.size(); ++j) {
      // ‖A b‖ ‖B a‖ / aᵀb errs by the square of what the series do, whatever the value was found from.
      const double value = std::sqrt(linalg::dot(modes.right.col(j), left_images.col(j)) *
                                     linalg::dot(modes.left.col(j), right_images.col(j))) /
                           linalg::dot(modes.left.col(j), modes.right.col(j));
      modes.values[j] = j > 0 ? std::min(value, modes.values[j - 1]) : value;
      const bool gains_on_left = linalg::norm(modes.left.col(j)) > linalg::norm(modes.right.col(j));
      const std::span<double> series = (gains_on_left ? modes.left : modes.right).col(j);
      std::ranges::copy((gains_on_left ? left_images : right_images).col(j), series.begin());
      linalg::scale(series, 1 / modes.values[j]);
    }
    clear_both();
  });
  comm.broadcast(modes);
}

}  // namespace eofkit::solve::cross
