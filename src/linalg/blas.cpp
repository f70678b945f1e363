#include "linalg/blas.hpp"

#include <chrono>

#include <dlfcn.h>

#include "core/text.hpp"
#include "core/vectorised.hpp"
#include "linalg/fortran.hpp"
#include "linalg/kernels/kernels.hpp"

namespace eofkit::linalg {
namespace {

/// Null unless the BLAS that was loaded is OpenBLAS, which Debian decides at run time.
template <class Signature>
Signature* openblas_function(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
}

/// OpenBLAS before 0.3.25 takes Intel processors that it does not know for ones of 2004, and runs at a fifth
/// of their rate. This has it choose again, by name. It runs as the library is loaded, before any of its
/// threads do.
[[gnu::constructor]] void correct_openblas_kernel() {
  const auto name = openblas_function<const char*()>("openblas_get_corename");
  const auto forget = openblas_function<void()>("gotoblas_dynamic_quit");
  const auto choose = openblas_function<void()>("gotoblas_dynamic_init");
  if (name == nullptr || forget == nullptr || choose == nullptr || lower(name()) != "prescott") return;
  const std::string set = instruction_set();
  if (!is_one_of(set, {"AVX2", "AVX-512"})) return;
  // NOLINTBEGIN(concurrency-mt-unsafe)
  constexpr const char* variable = "OPENBLAS_CORETYPE";
  const char* given = std::getenv(variable);
  const std::string before = given == nullptr ? "" : given;
  setenv(variable, set == "AVX2" ? "Haswell" : "SkylakeX", 1);
  forget();
  choose();
  before.empty() ? unsetenv(variable) : setenv(variable, before.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

void gemm(double alpha, ConstView a, Op op_a, ConstView b, Op op_b, double beta, View c) {
  const Index inner = op_a == Op::plain ? a.cols : a.rows;
  require((op_a == Op::plain ? a.rows : a.cols) == c.rows &&
              (op_b == Op::plain ? b.cols : b.rows) == c.cols &&
              (op_b == Op::plain ? b.rows : b.cols) == inner,
          "factors that fit their product");
  if (c.rows == 0 || c.cols == 0 || (inner == 0 && beta == 1)) return;
  const char flag_a = static_cast<char>(op_a);
  const char flag_b = static_cast<char>(op_b);
  dgemm_(&flag_a, &flag_b, Int(c.rows), Int(c.cols), Int(inner), &alpha, a.data, Int(a.stride), b.data,
         Int(b.stride), &beta, c.data, Int(c.stride), 1, 1);
}

void add_outer_products(ConstView a, View c) {
  require(a.rows == c.rows && c.rows == c.cols, "a square sum");
  const double one = 1;
  dsyrk_("L", "N", Int(c.rows), Int(a.cols), &one, a.data, Int(a.stride), &one, c.data, Int(c.stride), 1, 1);
}

Dense times(ConstView a, ConstView b) {
  Dense product(a.rows, b.cols);
  gemm(1, a, Op::plain, b, Op::plain, 0, product);
  return product;
}

Dense symmetric_times(ConstView a, ConstView b) {
  require(a.rows == a.cols && a.cols == b.rows, "factors that fit their product");
  Dense product(b.rows, b.cols);
  const double one = 1;
  dsymm_("L", "L", Int(b.rows), Int(b.cols), &one, a.data, Int(a.stride), b.data, Int(b.stride), &one,
         product.view().data, Int(product.view().stride), 1, 1);
  return product;
}

Dense inner_products(ConstView a, ConstView b) {
  Dense product(a.cols, b.cols);
  gemm(1, a, Op::transposed, b, Op::plain, 0, product);
  return product;
}

void multiply_in_place(View a, ConstView r) {
  constexpr Index block_rows = 512;
  Dense product(std::min(block_rows, a.rows), r.cols);
  for (Index first = 0; first < a.rows; first += block_rows) {
    const Range rows = intersect({first, first + block_rows}, {0, a.rows});
    const View block = product.view().row_block({0, rows.size()});
    gemm(1, a.row_block(rows), Op::plain, r, Op::plain, 0, block);
    copy(block, a.block(rows, {0, r.cols}));
  }
}

void project_out(ConstView q, View x) {
  if (q.cols > 0) gemm(-1, q, Op::plain, inner_products(q, x), Op::plain, 1, x);
}

EOFKIT_VECTORISED double dot(std::span<const double> x, std::span<const double> y) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < x.size(); ++i) sum += x[i] * y[i];
  return sum;
}

double norm(std::span<const double> x) { return dnrm2_(Int(std::ssize(x)), x.data(), Int(1)); }

EOFKIT_VECTORISED void add_multiple(double alpha, std::span<const double> x, std::span<double> y) {
#pragma omp simd
  for (std::size_t i = 0; i < x.size(); ++i) y[i] += alpha * x[i];
}

Dense sum_of(std::vector<Dense> terms) {
  for (Dense& term : std::span(terms).subspan(1)) add_multiple(1, term.storage(), terms[0].storage());
  return std::move(terms[0]);
}

SerialBlas::SerialBlas() {
  if (const auto get = openblas_function<int()>("openblas_get_num_threads")) previous_threads_ = get();
  if (previous_threads_ > 1) openblas_function<void(int)>("openblas_set_num_threads")(1);
}

SerialBlas::~SerialBlas() {
  if (previous_threads_ > 1) openblas_function<void(int)>("openblas_set_num_threads")(previous_threads_);
}

std::string slow_blas_advice() {
  if (!is_one_of(instruction_set(), {"AVX2", "AVX-512"}) || blas_kernel_name().starts_with("OpenBLAS"))
    return {};
  // Any library that is tuned does 20 GFLOP/s on such a processor.
  constexpr Index order = 128;
  const Dense factor = random_matrix(order, order, 0);
  Dense product(order, order);
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    gemm(1, factor, Op::transposed, factor, Op::plain, 0, product);
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() <
        2 * order * order * order / 8e9)
      return {};
  }
  return "BLAS is slow, at under 8 GFLOP/s, as the reference library is. Use OpenBLAS, MKL, BLIS or the "
         "vendor's.";
}

std::string blas_kernel_name() {
  const auto name = openblas_function<const char*()>("openblas_get_corename");
  return name == nullptr ? "not OpenBLAS" : std::string("OpenBLAS ") + name();
}

}  // namespace eofkit::linalg
