#include "linalg/block_cyclic.hpp"

#include <cmath>
#include <limits>

#include "linalg/blas.hpp"
#include "linalg/fortran.hpp"

// NOLINTBEGIN(readability-identifier-naming): ScaLAPACK and BLACS come without a header.
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
void pdsyevd_(const char* jobz, const char* uplo, const int* n, double* a, const int* ia, const int* ja,
              const int* desca, double* w, double* z, const int* iz, const int* jz, const int* descz,
              double* work, const int* lwork, int* iwork, const int* liwork, int* info, std::size_t,
              std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace eofkit::linalg {
namespace {

constexpr int block_order = 64;

std::vector<Index> indices_of(Index order, int places, int place) {
  std::vector<Index> indices;
  for (Index i = 0; i < order; ++i) {
    if (i / block_order % places == place) indices.push_back(i);
  }
  return indices;
}

Dense picked_rows(ConstView matrix, const std::vector<Index>& rows) {
  Dense picked(std::ssize(rows), matrix.cols);
  for (Index j = 0; j < matrix.cols; ++j) {
    for (Index i = 0; i < picked.rows(); ++i) picked(i, j) = matrix(rows[i], j);
  }
  return picked;
}

/// The same on every rank. pdsyevd's own query overflows for large orders, and for small ones asks for too
/// little, after which it hangs or returns wrong vectors with no error. So this is its formula with a margin.
Index workspace_size(Index order, std::array<int, 2> grid) {
  const Index rows = ceil_div(ceil_div(order, block_order), grid[0]) * block_order;
  const Index columns = ceil_div(ceil_div(order, block_order), grid[1]) * block_order;
  return 2 * rows * columns + 12 * order + (4 * (rows + columns) + 8 * Index{block_order}) * block_order;
}

}  // namespace

BlockCyclicSymmetric::BlockCyclicSymmetric(const parallel::Communicator& comm, Index order)
    : comm_(comm), order_(order) {
  const auto blocks = narrow<int>(ceil_div(order, block_order));
  grid_[0] = std::min(blocks, static_cast<int>(std::sqrt(comm.size())));
  grid_[1] = std::min(blocks, comm.size() / grid_[0]);
  comm.agree([&] {
    if (workspace_size(order, grid_) > std::numeric_limits<int>::max()) {
      throw input_error(
          "a Gram matrix of order {} is too large for ScaLAPACK on {} ranks. Use more ranks, or <solver "
          "block>.",
          order, comm.size());
    }
    if (comm.rank() >= grid_[0] * grid_[1]) return;
    rows_ = indices_of(order, grid_[0], comm.rank() / grid_[1]);
    columns_ = indices_of(order, grid_[1], comm.rank() % grid_[1]);
    local_ = Dense(std::ssize(rows_), std::ssize(columns_));
    vectors_ = local_;
    work_.resize(workspace_size(order, grid_));
  });
}

void BlockCyclicSymmetric::add_outer_products(parallel::ThreadPool& pool, ConstView slice) {
  const Dense left = picked_rows(slice, rows_);
  const Dense right = picked_rows(slice, columns_);
  constexpr Index strip = 4 * Index{block_order};
  pool.run([&](int worker) {
    for (Index first = worker * strip; first < local_.cols(); first += pool.size() * strip) {
      const Range columns = intersect({first, first + strip}, {0, local_.cols()});
      const Range lower = {std::ranges::lower_bound(rows_, columns_[first]) - rows_.begin(), local_.rows()};
      gemm(1, left.view().row_block(lower), Op::plain, right.view().row_block(columns), Op::transposed, 1,
           local_.view().block(lower, columns));
    }
  });
}

Eigenpairs BlockCyclicSymmetric::decompose(int context) {
  const auto order = narrow<int>(order_);
  const std::array<int, 9> layout = {
      1, context, order, order, block_order, block_order, 0, 0, narrow<int>(local_.view().stride)};
  std::vector<double> values(order_);
  std::vector<int> integers(8 * order_ + 8 * Index{grid_[1]} + 2);
  int info = 0;
  pdsyevd_("V", "L", &order, local_.view().data, Int(1), Int(1), layout.data(), values.data(),
           vectors_.view().data, Int(1), Int(1), layout.data(), work_.data(), Int(std::ssize(work_)),
           integers.data(), Int(std::ssize(integers)), &info, 1, 1);
  check_info(info, "pdsyevd");
  return {std::move(values), std::move(vectors_)};
}

Eigenpairs BlockCyclicSymmetric::leading_eigenpairs(Index count, double factor) && {
  scale(local_.storage(), factor);
  const int system = Csys2blacs_handle(comm_.handle());
  int context = system;
  Cblacs_gridinit(&context, "R", grid_[0], grid_[1]);
  std::exception_ptr fault;
  Eigenpairs all;
  if (!rows_.empty()) {
    try {
      all = decompose(context);
    } catch (const Error&) {
      fault = std::current_exception();
    }
    Cblacs_gridexit(context);
  }
  Cfree_blacs_system_handle(system);
  comm_.share_fault(fault);
  local_ = {};
  work_ = std::vector<double>();

  Eigenpairs leading = comm_.agree([&] {
    return Eigenpairs{std::vector<double>(count), Dense(order_, count)};
  });
  if (comm_.is_root()) std::copy_n(all.values.rbegin(), count, leading.values.begin());
  for (Index j = 0; j < std::ssize(columns_); ++j) {
    const Index place = order_ - 1 - columns_[j];
    for (Index i = 0; place < count && i < std::ssize(rows_); ++i)
      leading.vectors(rows_[i], place) = all.vectors(i, j);
  }
  comm_.broadcast(leading.values);
  comm_.all_reduce(leading.vectors.storage(),
                   parallel::Reduce::sum);  // Each entry is on one rank, so this is exact.
  return leading;
}

}  // namespace eofkit::linalg
