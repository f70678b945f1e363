#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "solve/cross/routes.hpp"

namespace eofkit::solve::cross {
namespace {

using linalg::ConstView;
using linalg::Dense;

/// On rank 0, a factor F for which F Fᵀ equals G on the span of the other side's factor, where all of that
/// side's series lie (Nyström's).
Dense factor_along(Side& side, const Dense& other_factor) {
  const parallel::Communicator& comm = side.op().comm();
  const Dense basis = comm.from_root([&] {
    Dense columns = other_factor;
    linalg::orthonormalise(columns);
    return columns;
  });
  const Dense images = side.product(basis);
  Dense factor;
  comm.from_root([&] { factor = linalg::times(images, whitening(linalg::inner_products(basis, images))); });
  return factor;
}

std::pair<Triplets, Total> modes_of_factors(parallel::ThreadPool& pool, ConstView left, ConstView right,
                                            Index count, double goal) {
  Dense cross(left.cols, right.cols);
  pool.share(right.cols, [&](Range share, int /*worker*/) {
    linalg::gemm(1, left, linalg::Op::transposed, right.columns(share), linalg::Op::plain, 0,
                 cross.view().columns(share));
  });
  const double total = linalg::dot(cross.storage(), cross.storage());
  Triplets modes = linalg::leading_triplets(cross, count);
  if (goal < 1) modes.truncate(std::min(modes.size(), count_covering(modes.values, goal * total)));
  modes.left = linalg::times(left, modes.left);
  modes.right = linalg::times(right, modes.right);
  Index found = 0;
  while (found < modes.size() && exists(modes.values[found], linalg::norm(modes.left.col(found)),
                                        linalg::norm(modes.right.col(found))))
    ++found;
  modes.truncate(found);
  return {std::move(modes), Total{total, 0}};
}

}  // namespace

Index count_covering(std::span<const double> values, double goal) {
  Index count = 0;
  for (double sum = 0; count < std::ssize(values) && (sum += values[count] * values[count]) < goal;) ++count;
  return count + 1;
}

std::pair<Triplets, Total> solve_by_factors(Side& left, Side& right, const Extents& shape, Index count,
                                            double goal) {
  const parallel::Communicator& comm = left.op().comm();
  const bool is_left_narrow = left.op().rows() <= right.op().rows();
  Side& wide_side = is_left_narrow ? right : left;
  const Dense& narrow = (is_left_narrow ? left : right).factor();
  const Dense probed = probes_wide_side(shape) ? factor_along(wide_side, narrow) : Dense();
  const Dense& wide = probes_wide_side(shape) ? probed : wide_side.factor();

  std::pair<Triplets, Total> result;
  comm.from_root([&] { result = modes_of_factors(left.op().pool(), narrow, wide, count, goal); });
  comm.broadcast(result.first);
  comm.broadcast(result.second);
  if (!is_left_narrow) std::swap(result.first.left, result.first.right);
  return result;
}

}  // namespace eofkit::solve::cross
