#include "solve/cross/space.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "linalg/factorise.hpp"

namespace eofkit::solve::cross {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

Dense summed_products(const parallel::Communicator& comm, ConstView x, ConstView y) {
  Dense products = linalg::inner_products(x, y);
  comm.all_reduce(products.storage(), parallel::Reduce::sum);
  return products;
}

void update_products(const parallel::Communicator& comm, ConstView x, ConstView y, Dense& products) {
  const Range old_rows = {0, products.rows()};
  const Range new_rows = {products.rows(), x.cols};
  const Range new_columns = {products.cols(), y.cols};
  Dense grown(x.cols, y.cols);
  linalg::gemm(1, x.columns(new_rows), Op::transposed, y, Op::plain, 0, grown.view().row_block(new_rows));
  linalg::gemm(1, x.columns(old_rows), Op::transposed, y.columns(new_columns), Op::plain, 0,
               grown.view().block(old_rows, new_columns));
  comm.all_reduce(grown.storage(), parallel::Reduce::sum);
  linalg::copy(products, grown.view().block(old_rows, {0, products.cols()}));
  products = std::move(grown);
}

Space::Space(Side& side, Index capacity, std::uint64_t seed)
    : side_(side),
      comm_(side.op().comm()),
      own_(even_share(side.op().columns(), comm_.size(), comm_.rank())),
      seed_(seed),
      basis_(comm_.agree([&] { return Dense(own_.size(), capacity); })),
      images_(comm_.agree([&] { return Dense(own_.size(), capacity); })) {}

ConstView Space::projected_gram() {
  update_products(comm_, basis(), images(), projected_gram_);
  return projected_gram_;
}

double Space::length_of(std::span<const double> own_part) const {
  return std::sqrt(comm_.sum(linalg::dot(own_part, own_part)));
}

double Space::orthonormalise(View block) {
  const auto take_out = [&](ConstView known, View vectors) {
    if (known.cols > 0)
      linalg::gemm(-1, known, Op::plain, summed_products(comm_, known, vectors), Op::plain, 1, vectors);
  };
  take_out(basis(), block);
  double shortest = 1;
  for (Index j = 0; j < block.cols; ++j) {
    const View vector = block.columns({j, j + 1});
    take_out(block.columns({0, j}), vector);
    double length = length_of(vector.col(0));
    shortest = std::min(shortest, length);
    if (length < 1e-15) {
      linalg::copy(linalg::random_matrix(own_.size(), 1, ++seed_, own_.begin), vector);
      length = length_of(vector.col(0));
    }
    linalg::scale(vector.col(0), 1 / length);
  }
  return shortest;
}

void Space::extend(ConstView block, linalg::Precision precision) {
  require(size_ + block.cols <= basis_.cols(), "room for the block");
  const Range added = {size_, size_ + block.cols};
  const View vectors = basis_.view().columns(added);
  linalg::copy(block, vectors);
  for (Index j = 0; j < vectors.cols; ++j)
    linalg::scale(vectors.col(j), 1 / std::max(length_of(vectors.col(j)), 1e-100));
  while (orthonormalise(vectors) < 0.5) {  // What is left of a short vector has magnified errors.
  }
  const Dense term = side_.local_product(linalg::stack_rows(comm_, vectors), precision);
  linalg::copy(linalg::sum_and_share_rows(comm_, term), images_.view().columns(added));
  size_ = added.end;
}

Dense Space::restricted_to(ConstView vectors) const {
  Dense coordinates = summed_products(comm_, basis(), vectors);
  comm_.from_root([&] { linalg::orthonormalise(coordinates); });
  comm_.broadcast(coordinates);
  Dense both = linalg::times(basis(), coordinates);
  both.append(linalg::times(images(), coordinates));
  return both;
}

void Space::assign(ConstView basis_and_images) {
  size_ = basis_and_images.cols / 2;
  linalg::copy(basis_and_images.columns({0, size_}), basis_.view().columns({0, size_}));
  linalg::copy(basis_and_images.columns({size_, 2 * size_}), images_.view().columns({0, size_}));
  projected_gram_ = Dense();
}

}  // namespace eofkit::solve::cross
