#include "solve/gram_sum.hpp"

#include "linalg/blas.hpp"
#include "linalg/complex/complex_vectors.hpp"
#include "linalg/distributed.hpp"

namespace eofkit::solve {

using linalg::ConstView;
using linalg::Dense;

GramSum::GramSum(const parallel::Communicator& comm, parallel::ThreadPool& pool, Index order,
                 bool distributed, Index count)
    : comm_(comm), pool_(pool), order_(order), count_(count) {
  if (distributed) {
    distributed_.emplace(comm, order, count);
  } else {
    whole_ = comm.agree([&] { return Dense(order, order); });
  }
}

bool GramSum::exchange_and_add(ConstView slice) {
  const Dense all = linalg::join_columns(comm_, slice);
  if (all.cols() > 0) add_shared(all);
  return all.cols() > 0;
}

void GramSum::add_columns_of(matrix::LinearOperator& op, ConstView locked) {
  if (!distributed_) return op.add_local_gram(locked, whole_);
  op.sweep_deflated(locked, ceil_div(linalg::outer_product_width(order_), comm_.size()),
                    [&](ConstView slice) { exchange_and_add(slice); });
  while (exchange_and_add({.rows = order_})) {  // Until the ranks with most slices are done too.
  }
}

void GramSum::add_shared(ConstView slice) {
  if (distributed_) {
    distributed_->add_outer_products(pool_, slice);
  } else {
    linalg::add_outer_products(pool_, slice.columns(even_share(slice.cols, comm_.size(), comm_.rank())),
                               whole_);
  }
}

linalg::Eigenpairs GramSum::leading_eigenpairs(double factor, Dense* products, bool is_complex) && {
  if (distributed_) {
    linalg::Eigenpairs pairs = std::move(*distributed_).leading_eigenpairs(factor);
    if (is_complex) return comm_.from_root([&] { return linalg::in_pairs(std::move(pairs)); });
    return pairs;
  }
  comm_.sum_to_root(whole_.storage());
  Dense kept;
  linalg::Eigenpairs pairs = comm_.from_root([&] {
    if (products != nullptr) kept = whole_;
    linalg::scale(whole_.storage(), factor);
    linalg::Eigenpairs found = linalg::leading_eigenpairs(std::move(whole_), count_);
    return is_complex ? linalg::in_pairs(std::move(found)) : std::move(found);
  });
  if (products != nullptr)
    *products = comm_.from_root([&] { return linalg::symmetric_times(kept, pairs.vectors); });
  return pairs;
}

}  // namespace eofkit::solve
