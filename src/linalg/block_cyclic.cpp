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
void pdsytrd_(const char* uplo, const int* n, double* a, const int* ia, const int* ja, const int* desca,
              double* d, double* e, double* tau, double* work, const int* lwork, int* info, std::size_t);
void pdormtr_(const char* side, const char* uplo, const char* trans, const int* m, const int* n,
              const double* a, const int* ia, const int* ja, const int* desca, const double* tau, double* c,
              const int* ic, const int* jc, const int* descc, double* work, const int* lwork, int* info,
              std::size_t, std::size_t, std::size_t);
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
/// The routines for a few vectors need only that margin.
Index workspace_size(Index order, std::array<int, 2> grid, bool for_all) {
  const Index rows = ceil_div(ceil_div(order, block_order), grid[0]) * block_order;
  const Index columns = ceil_div(ceil_div(order, block_order), grid[1]) * block_order;
  return (for_all ? 2 * rows * columns : 0) + 12 * order +
         (4 * (rows + columns) + 8 * Index{block_order}) * block_order;
}

}  // namespace

BlockCyclicSymmetric::BlockCyclicSymmetric(const parallel::Communicator& comm, Index order, Index count)
    : comm_(comm), order_(order), count_(count), solved_(are_few_eigenvectors(count, order) ? count : order) {
  const auto blocks = narrow<int>(ceil_div(order, block_order));
  grid_[0] = std::min(blocks, static_cast<int>(std::sqrt(comm.size())));
  grid_[1] = std::min(blocks, comm.size() / grid_[0]);
  comm.agree([&] {
    if (workspace_size(order, grid_, true) > std::numeric_limits<int>::max()) {
      throw input_error(
          "a Gram matrix of order {} is too large for ScaLAPACK on {} ranks. Use more ranks, or <solver "
          "block>.",
          order, comm.size());
    }
    if (comm.rank() >= grid_[0] * grid_[1]) return;
    rows_ = indices_of(order, grid_[0], comm.rank() / grid_[1]);
    columns_ = indices_of(order, grid_[1], comm.rank() % grid_[1]);
    local_ = Dense(std::ssize(rows_), std::ssize(columns_));
    vectors_ = Dense(local_.rows(),
                     std::max<Index>(1, std::ranges::lower_bound(columns_, solved_) - columns_.begin()));
    work_.resize(workspace_size(order, grid_, solved_ == order));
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

std::array<int, 9> BlockCyclicSymmetric::layout_of(ConstView part, Index columns, int context) const {
  return {1, context, narrow<int>(order_),     narrow<int>(columns), block_order, block_order,
          0, 0,       narrow<int>(part.stride)};
}

void BlockCyclicSymmetric::on_grid(const char* routine, const std::function<void(int*)>& call) const {
  int info = 0;
  if (!rows_.empty()) call(&info);
  comm_.agree([&] { check_info(info, routine); });
}

std::vector<double> BlockCyclicSymmetric::solve_for_all(int context) {
  const std::array<int, 9> layout = layout_of(local_, order_, context);
  std::vector<double> values(order_);
  std::vector<int> integers(8 * order_ + 8 * Index{grid_[1]} + 2);
  on_grid("pdsyevd", [&](int* info) {
    pdsyevd_("V", "L", Int(order_), local_.view().data, Int(1), Int(1), layout.data(), values.data(),
             vectors_.view().data, Int(1), Int(1), layout.data(), work_.data(), Int(std::ssize(work_)),
             integers.data(), Int(std::ssize(integers)), info, 1, 1);
  });
  return {values.rbegin(), values.rbegin() + count_};
}

// ScaLAPACK's own drivers for a few vectors return wrong ones with no error, or lose orthogonality in
// clusters. So it only makes the matrix tridiagonal, and takes back the vectors that rank 0 finds for that.
std::vector<double> BlockCyclicSymmetric::solve_for_few(int context) {
  const std::array<int, 9> layout = layout_of(local_, order_, context);
  Dense own(std::ssize(columns_), 3);  // The diagonal, the one below, and the reflectors' factors.
  on_grid("pdsytrd", [&](int* info) {
    pdsytrd_("L", Int(order_), local_.view().data, Int(1), Int(1), layout.data(), &own(0, 0), &own(0, 1),
             &own(0, 2), work_.data(), Int(std::ssize(work_)), info, 1);
  });
  std::vector<double> diagonal(order_);
  std::vector<double> below(order_);
  for (Index j = 0; j < std::ssize(columns_) && comm_.rank() < grid_[1]; ++j) {
    diagonal[columns_[j]] = own(j, 0);
    below[columns_[j]] = own(j, 1);
  }
  comm_.sum_to_root(diagonal);
  comm_.sum_to_root(below);
  const Eigenpairs pairs = comm_.from_root(
      [&] { return linalg::leading_eigenpairs(std::move(diagonal), std::move(below), count_); });

  for (Index j = 0; j < std::ssize(columns_) && columns_[j] < count_; ++j) {
    for (Index i = 0; i < std::ssize(rows_); ++i) vectors_(i, j) = pairs.vectors(rows_[i], columns_[j]);
  }
  on_grid("pdormtr", [&](int* info) {
    pdormtr_("L", "L", "N", Int(order_), Int(count_), local_.view().data, Int(1), Int(1), layout.data(),
             &own(0, 2), vectors_.view().data, Int(1), Int(1), layout_of(vectors_, count_, context).data(),
             work_.data(), Int(std::ssize(work_)), info, 1, 1, 1);
  });
  return pairs.values;
}

Eigenpairs BlockCyclicSymmetric::leading_eigenpairs(double factor) && {
  scale(local_.storage(), factor);
  const int system = Csys2blacs_handle(comm_.handle());
  int context = system;
  Cblacs_gridinit(&context, "R", grid_[0], grid_[1]);
  std::exception_ptr fault;
  Eigenpairs leading;
  try {
    leading.values = solved_ == order_ ? solve_for_all(context) : solve_for_few(context);
  } catch (const parallel::SharedError&) {
    fault = std::current_exception();
  }
  if (!rows_.empty()) Cblacs_gridexit(context);
  Cfree_blacs_system_handle(system);
  if (fault) std::rethrow_exception(fault);
  local_ = {};
  work_ = std::vector<double>();

  leading.vectors = comm_.agree([&] { return Dense(order_, count_); });
  for (Index j = 0; j < std::ssize(columns_); ++j) {
    const Index place = solved_ == order_ ? order_ - 1 - columns_[j] : columns_[j];
    for (Index i = 0; place < count_ && i < std::ssize(rows_); ++i)
      leading.vectors(rows_[i], place) = vectors_(i, j);
  }
  comm_.broadcast(leading.values);
  comm_.all_reduce(leading.vectors.storage(),
                   parallel::Reduce::sum);  // Each entry is on one rank, so this is exact.
  return leading;
}

}  // namespace eofkit::linalg
