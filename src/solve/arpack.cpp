// ARPACK's implicitly restarted Lanczos method, through its reverse-communication interface.

#include <array>
#include <cmath>
#include <mutex>

#include <arpack.h>

#include "linalg/blas.hpp"
#include "solve/root_driven.hpp"

namespace eofkit::solve {
namespace {

class Lanczos {
 public:
  Lanczos(const Problem& problem, const Product& multiply)
      : problem_(problem),
        multiply_(multiply),
        n_(narrow<int>(problem.op.columns())),
        count_(narrow<int>(problem.count)),
        basis_size_(narrow<int>(arpack_basis_size(problem.count))),
        basis_(narrow<int>(Index{n_} * basis_size_)),
        residual_(n_),
        vector_work_(Index{3} * n_),
        small_work_(narrow<int>(Index{basis_size_} * (basis_size_ + 8))) {
    parameters_[exact_shifts] = 1;
    parameters_[restart_limit] = std::numeric_limits<int>::max();  // The limit on passes stops it.
    parameters_[mode] = 1;
  }

  Outcome run() {
    if (!problem_.has_passes_left()) return {};
    choose_start();
    int request = 0;
    int status = 1;  // Asks ARPACK to start from `residual_`.
    while (true) {
      dsaupd_c(&request, "I", n_, "LA", count_, problem_.tolerance, residual_.data(), basis_size_,
               basis_.data(), n_, parameters_.data(), positions_.data(), vector_work_.data(),
               small_work_.data(), narrow<int>(small_work_.size()), &status);
      if (std::abs(request) != 1) break;
      if (!problem_.has_passes_left()) return {.shortfall = estimated_residual()};
      const std::span<double> x = std::span(vector_work_).subspan(positions_[input] - 1, n_);
      const std::span<double> y = std::span(vector_work_).subspan(positions_[output] - 1, n_);
      multiply_(x, y);
      ++products_;
      linalg::add_multiple(shift_, x, y);
      linalg::scale(y, 1 / unit_);
    }
    if (status != 0 || parameters_[converged] < count_) {
      throw Error(ErrorKind::convergence,
                  phrase("ARPACK stopped with the code {}. Try <solver gram>.", status));
    }
    // One start vector leads to one copy of each eigenvalue, and rounding to a second of only some.
    if (problem_.op.stacking().is_complex)
      return {.pairs = linalg::in_pairs(extract()), .sure_multiplicity = 2};
    NextPair next = next_pair();
    return {.pairs = extract(), .sure_multiplicity = 1, .next = std::move(next)};
  }

  /// ARPACK's state cannot be saved. The sum of the best vectors so far is a start from which it finds them
  /// again.
  [[nodiscard]] Interim interim() const {
    const Index steps = products_ - 1;  // Its first product only filters the start.
    if (steps < count_) return {};      // A shorter space would say less than the start did.
    // A restart leaves what it keeps at the front of the basis.
    const Index size = steps < basis_size_ ? steps : count_;
    const linalg::Eigenpairs ritz = linalg::leading_eigenpairs(tridiagonal_matrix(size), count_);
    linalg::Dense sum(size, 1);
    for (Index j = 0; j < count_; ++j) linalg::add_multiple(1, ritz.vectors.col(j), sum.col(0));
    return {{.vectors = linalg::times({basis_.data(), n_, size, n_}, sum)}};
  }

 private:
  /// Places in `parameters_` and `positions_`.
  enum : std::uint8_t { exact_shifts = 0, restart_limit = 2, converged = 4, mode = 6 };
  enum : std::uint8_t { input = 0, output = 1, tridiagonal = 4, ritz_values = 5, error_bounds = 6 };

  /// One product gives a start in the range of G, and a lower estimate λ of its largest eigenvalue. ARPACK
  /// then gets (G + 1e-5 λ I) / λ. That is of order 1, clear of ARPACK's absolute thresholds, and the shift
  /// makes its relative test the same as ours, so that it does not chase rounding errors in a null space.
  void choose_start() {
    const linalg::Dense random = linalg::random_matrix(n_, 1, problem_.seed);
    multiply_(random.col(0), residual_);
    const double length = linalg::norm(residual_);
    const double estimate = length * length / linalg::dot(random.col(0), residual_);
    unit_ = estimate > 0 && estimate < 1 ? estimate : 1;
    shift_ = residual_floor * unit_;
    if (length == 0) std::ranges::copy(random.col(0), residual_.begin());
    if (const Interim& saved = problem_.resume; saved.block == 0 && saved.pairs.vectors.cols() == 1)
      std::ranges::copy(saved.pairs.vectors.col(0), residual_.begin());
  }

  /// From the last restart, where ARPACK left the wanted values at the end of its list.
  [[nodiscard]] double estimated_residual() const {
    double worst = 0;
    for (int i = basis_size_ - count_; i < basis_size_; ++i) {
      const double value = small_work_[positions_[ritz_values] - 1 + i];
      if (value == 0) return Outcome().shortfall;
      worst = std::max(worst, small_work_[positions_[error_bounds] - 1 + i] / std::abs(value));
    }
    return worst;
  }

  /// The lower triangle of a leading block. ARPACK holds the subdiagonal before the diagonal.
  [[nodiscard]] linalg::Dense tridiagonal_matrix(Index size) const {
    const double* bands = &small_work_[positions_[tridiagonal] - 1];
    linalg::Dense matrix(size, size);
    for (Index j = 0; j < size; ++j) {
      matrix(j, j) = bands[basis_size_ + j];
      if (j > 0) matrix(j, j - 1) = bands[j];
    }
    return matrix;
  }

  /// ARPACK forms only converged vectors, so this comes from its basis.
  [[nodiscard]] NextPair next_pair() const {
    const Index size = basis_size_;
    const linalg::Eigenpairs ritz = linalg::leading_eigenpairs(tridiagonal_matrix(size), count_ + 1);
    const linalg::ConstView coordinates = ritz.vectors.view().columns({count_, count_ + 1});
    return {std::max(0.0, ritz.values.back() * unit_ - shift_),
            linalg::norm(residual_) * std::abs(coordinates(size - 1, 0) / ritz.values.back()),
            linalg::times({basis_.data(), n_, size, n_}, coordinates)};
  }

  linalg::Eigenpairs extract() {
    std::vector<int> selection(basis_size_);
    std::vector<double> values(basis_size_);
    int status = 0;
    // The vectors overwrite the start of the basis, which ARPACK allows.
    dseupd_c(1, "A", selection.data(), values.data(), basis_.data(), n_, 0, "I", n_, "LA", count_,
             problem_.tolerance, residual_.data(), basis_size_, basis_.data(), n_, parameters_.data(),
             positions_.data(), vector_work_.data(), small_work_.data(), narrow<int>(small_work_.size()),
             &status);
    if (status != 0)
      throw failure("ARPACK failed to form its vectors, with the code {}. Try <solver gram>.", status);
    linalg::Eigenpairs pairs = linalg::descending(values, {basis_.data(), n_, count_, n_}, count_);
    for (double& value : pairs.values) value = value * unit_ - shift_;
    return pairs;
  }

  const Problem& problem_;
  const Product& multiply_;
  int n_;
  int count_;
  int basis_size_;
  std::vector<double> basis_;
  std::vector<double> residual_;
  std::vector<double> vector_work_;
  std::vector<double> small_work_;
  std::array<int, 11> parameters_{};
  std::array<int, 14> positions_{};
  double unit_ = 1;
  double shift_ = 0;
  Index products_ = 0;
};

}  // namespace

Outcome solve_by_arpack(const Problem& problem) {
  require(arpack_basis_size(problem.count) < problem.free_dimension(), "room for ARPACK's basis");
  Outcome outcome;
  std::optional<Lanczos> lanczos;
  const auto iterate = [&](const Product& multiply) {
    static std::mutex one_at_a_time;  // ARPACK keeps its state in static variables.
    const std::scoped_lock lock(one_at_a_time);
    outcome = lanczos.emplace(problem, multiply).run();
  };
  run_on_root(problem, iterate, [&] { return lanczos.value().interim(); });
  lanczos.reset();
  problem.op.comm().broadcast(outcome);
  return outcome;
}

}  // namespace eofkit::solve
