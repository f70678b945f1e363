#include "solve/gram_sum.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"

namespace eofkit::solve {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;

GramSum::GramSum(const parallel::Communicator& comm, parallel::ThreadPool& pool, Index order,
                 bool distributed)
    : comm_(comm), pool_(pool), order_(order) {
  if (distributed) {
    distributed_.emplace(comm, order);
  } else {
    whole_ = comm.agree([&] { return Dense(order, order); });
  }
}

Index GramSum::own_slice_width() const {
  constexpr Index efficient_width = 256;
  return distributed_ ? ceil_div(efficient_width, comm_.size())
                      : std::max(efficient_width, 64 * kibibyte / order_);
}

bool GramSum::exchange_and_add(ConstView slice) {
  const Dense all = linalg::join_columns(comm_, slice);
  if (all.cols() > 0) add_shared(all);
  return all.cols() > 0;
}

void GramSum::add_own(ConstView slice) {
  if (distributed_) {
    exchange_and_add(slice);
    return;
  }
  // Each thread takes a strip of columns with an equal area of the lower triangle.
  const auto strip_start = [&](int worker) {
    return static_cast<Index>(real(order_) * (1 - std::sqrt(1 - real(worker) / pool_.size())));
  };
  pool_.run([&](int worker) {
    const Range strip = {strip_start(worker), strip_start(worker + 1)};
    const Range below = {strip.end, order_};
    linalg::add_outer_products(slice.row_block(strip), whole_.view().block(strip, strip));
    linalg::gemm(1, slice.row_block(below), Op::plain, slice.row_block(strip), Op::transposed, 1,
                 whole_.view().block(below, strip));
  });
}

void GramSum::add_shared(ConstView slice) {
  if (distributed_) {
    distributed_->add_outer_products(pool_, slice);
  } else {
    add_own(slice.columns(even_share(slice.cols, comm_.size(), comm_.rank())));
  }
}

void GramSum::finish_own() {
  while (distributed_ &&
         exchange_and_add({.rows = order_})) {  // Until the ranks with most slices are done too.
  }
}

linalg::Eigenpairs GramSum::leading_eigenpairs(Index count, double factor) && {
  if (distributed_) return std::move(*distributed_).leading_eigenpairs(count, factor);
  comm_.sum_to_root(whole_.storage());
  linalg::scale(whole_.storage(), factor);
  return comm_.from_root([&] { return linalg::leading_eigenpairs(std::move(whole_), count); });
}

}  // namespace eofkit::solve
