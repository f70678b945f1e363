#include "methods/bootstrap/bootstrap.hpp"

#include <cmath>
#include <numeric>

#include "core/stop.hpp"
#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "matrix/cpu_operator.hpp"
#include "methods/bootstrap/leading_factor.hpp"
#include "methods/bootstrap/resample.hpp"

namespace eofkit::methods {
namespace {

constexpr Index most_exact_resamples = 8;

struct SavedResamples {
  Index block = 0;
  std::vector<double> values;

  void serialize(auto& archive) { archive(block, values); }
};

Index factor_rank(Index points, Index samples, Index modes) {
  return std::min({points, samples, std::max<Index>(192, 4 * modes + 32)});
}

/// For each thread that works on a resample.
double resample_bytes(Index points, Index samples, Index modes) {
  const Index rank = factor_rank(points, samples, modes);
  if (!bootstraps_from_gram(samples))
    return 8 * real(4 * samples + rank * (4 * rank + Resample::factor_columns));
  // LAPACK takes more matrices where it finds all the vectors.
  return 8 * real(samples * (samples + std::min(3 * samples, 2 * lanczos_vectors(modes))));
}

/// The share of intervals that miss the true variance of red noise. It is a fit to trials of 30 to 2,400
/// samples with lag-1 autocorrelations up to 0.9, which it meets to within a quarter.
double usual_misses(Index samples, double effective_samples) {
  return 0.05 + 2.7 * real(block_for_memory(samples, effective_samples)) / real(samples);
}

/// With zeros if the matrix has too few.
std::vector<double> dense_values(linalg::Dense symmetric, Index count) {
  const Index found = std::min(count, symmetric.rows());
  std::vector<double> values = linalg::leading_eigenpairs(std::move(symmetric), found).values;
  values.resize(count);
  return values;
}

/// Between the two nearest of some ascending values.
double quantile(std::span<const double> values, double share) {
  const double place = share * real(std::ssize(values) - 1);
  const auto below = static_cast<Index>(place);
  return std::lerp(values[below], values[std::min(below + 1, std::ssize(values) - 1)], place - real(below));
}

class Bootstrap {
 public:
  Bootstrap(const BootstrapProblem& problem, const BootstrapOptions& options, parallel::Progress& progress,
            Journal& journal)
      : problem_(problem),
        options_(options),
        progress_(progress),
        journal_(journal),
        op_(problem.op),
        comm_(op_.comm()),
        modes_(problem.modes),
        n_(op_.columns()),
        k_(modes_.size()) {}

  Intervals run() {
    const double effective_samples = std::ranges::min(modes_.spectrum.effective_samples);
    result_.resamples = options_.resamples;
    result_.seed = options_.seed;
    result_.block = comm_.from_root([&] {
      check_block(options_, n_);
      return options_.block > 0 ? options_.block : block_for_memory(n_, effective_samples);
    });
    if (const double missed = usual_misses(n_, effective_samples); missed > 0.07)
      journal_.notice(
          "A mode's series has only about {:.0f} effective samples. Bootstrap intervals are then too narrow, "
          "whatever the block, and miss the true eigenvalue roughly {:.0f}% of the time, not 5%.",
          effective_samples, 100 * missed);
    bootstraps_from_gram(n_) ? from_gram() : from_factor();
    journal_.info("Bootstrapped {} in blocks of {}{}.", counted(result_.resamples, "resample"),
                  counted(result_.block, "sample"),
                  result_.exact_resamples == 0
                      ? ""
                      : fmt::format(", on {} PCs and corrected for the rest", result_.pcs));
    if (result_.largest_shift > 0.25)
      journal_.notice(
          "The spectrum is too flat for {} PCs to stand for the data. The ends of some bootstrap intervals "
          "are "
          "corrected by {:.0f}% of their width, and known only to about half of it.",
          result_.pcs, 100 * result_.largest_shift);
    // The Gram matrix has lost such modes to rounding.
    for (Index j = 0; j < k_; ++j) {
      if (relative_size(j) < 1e-12) result_.lower[j] = result_.upper[j] = NAN;
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Resample resample(Index number) const {
    return {n_, result_.block, problem_.centres, options_.seed, number};
  }
  [[nodiscard]] double relative_size(Index j) const {
    return std::pow(modes_.singular_values[j] / modes_.singular_values[0], 2);
  }
  [[nodiscard]] double value(Index number, Index j) const { return values_[number * k_ + j]; }

  void from_gram() {
    const linalg::Dense gram =
        problem_.keeper->take_gram(comm_.from_root([&] { return relative_size(k_ - 1) > 1e-3; }));
    resample_all([&](const Resample& own) {
      linalg::Dense k = own.of_gram(gram);
      if (own.size() <= std::max<Index>(500, 2 * lanczos_vectors(k_))) return dense_values(std::move(k), k_);
      return leading_values([&](linalg::ConstView v) { return linalg::times(k, v); }, own.of(modes_.right),
                            1e-5);
    });
  }

  void from_factor() {
    double kept = 0;
    {
      linalg::Dense factor = leading_factor(op_, modes_.right, factor_rank(op_.rows(), n_, k_));
      resample_all([&](const Resample& own) { return dense_values(own.of_factor(factor), k_); });
      kept = linalg::dot(factor.storage(), factor.storage());
      result_.pcs = factor.rows();
    }
    // No eigenvalue lacks much more than the variance that is left out.
    const double smallest = modes_.singular_values.back() * modes_.singular_values.back();
    if (comm_.from_root([&] { return modes_.squared_norm - kept < 1e-6 * smallest + 1e-12 * kept; })) return;
    with_products_on_root(op_, [&](const BlockProduct& multiply) { correct(multiply); });
    comm_.broadcast(result_);
  }

  /// Collective. `solve` gives a resample's squared singular values. The ranks and threads share each round.
  void resample_all(const std::function<std::vector<double>(const Resample&)>& solve) {
    auto saved = progress_.recall<SavedResamples>("bootstrap");
    if (saved && saved->block == result_.block) values_ = std::move(saved->values);
    const double least = bootstrap_footprint(options_, op_.rows(), n_, k_, op_.pool().size()).least;
    const double more = (real(problem_.spare_bytes) - least) / resample_bytes(op_.rows(), n_, k_);
    const auto workers = static_cast<Index>(std::clamp<double>(1 + more, 1, op_.pool().size()));
    const Index round_size = 16 * comm_.sum(workers);
    for (Index first = std::ssize(values_) / k_; first < options_.resamples; first += round_size) {
      journal_.progress("resampling", real(first) / real(options_.resamples));
      const Index count = std::min(round_size, options_.resamples - first);
      const Range share = even_share(count, comm_.size(), comm_.rank());
      std::vector<double> round(count * k_);
      comm_.agree([&] {
        op_.pool().run([&](int worker) {
          for (Index i = share.begin + worker; i < share.end && worker < workers; i += workers) {
            if (worker == 0) throw_if_stopped();
            std::ranges::copy(solve(resample(first + i)), &round[i * k_]);
          }
        });
      });
      comm_.all_reduce(round, parallel::Reduce::sum);
      for (const double squared : round)
        values_.push_back(std::max(0.0, squared) / modes_.degrees_of_freedom());
      progress_.offer([&] { progress_.keep("bootstrap", SavedResamples{result_.block, values_}); });
    }
    std::vector<double> sorted(options_.resamples);
    for (Index j = 0; j < k_; ++j) {
      for (Index number = 0; number < options_.resamples; ++number) sorted[number] = value(number, j);
      std::ranges::sort(sorted);
      result_.lower.push_back(quantile(sorted, Intervals::shares[0]));
      result_.upper.push_back(quantile(sorted, Intervals::shares[1]));
    }
  }

  /// On rank 0. Solves the first resamples again on the whole matrix. Each interval moves by the mean of what
  /// the PCs lacked, and widens by its scatter. Two will do if that is little.
  void correct(const BlockProduct& multiply) {
    const Index most = std::min(most_exact_resamples, options_.resamples);
    linalg::Dense lacks(most, k_);
    Index& solved = result_.exact_resamples;
    for (double largest = 0; solved < most && (solved < 2 || largest > 0.02); ++solved) {
      const Resample own = resample(solved);
      const auto times_k = [&](linalg::ConstView u) { return own.of(multiply(own.spread(u))); };
      const std::vector<double> exact = own.size() > 4 * lanczos_width(k_)
                                            ? leading_values(times_k, own.of(modes_.right), 3e-3)
                                            : dense_values(times_k(linalg::identity(own.size())), k_);
      for (Index j = 0; j < k_; ++j) {
        lacks(solved, j) = std::max(0.0, exact[j] / modes_.degrees_of_freedom() - value(solved, j));
        largest = std::max(largest, lacks(solved, j) / (result_.upper[j] - result_.lower[j]));
      }
    }
    for (Index j = 0; j < k_; ++j) {
      const std::span<const double> own = lacks.col(j).first(solved);
      const double mean = std::reduce(own.begin(), own.end()) / real(solved);
      double variance = 0;
      for (const double lack : own) variance += (lack - mean) * (lack - mean) / real(solved - 1);
      const double middle = std::midpoint(result_.lower[j], result_.upper[j]) + mean;
      const double half = std::hypot((result_.upper[j] - result_.lower[j]) / 2, 1.96 * std::sqrt(variance));
      result_.lower[j] = std::max(0.0, middle - half);
      result_.upper[j] = middle + half;
      if (half > 0) result_.largest_shift = std::max(result_.largest_shift, mean / (2 * half));
    }
  }

  const BootstrapProblem& problem_;
  const BootstrapOptions& options_;
  parallel::Progress& progress_;
  Journal& journal_;
  matrix::LinearOperator& op_;
  const parallel::Communicator& comm_;
  const Modes& modes_;
  Index n_;
  Index k_;
  std::vector<double> values_;  ///< The eigenvalues of one resample after another.
  Intervals result_;
};

}  // namespace

void check_block(const BootstrapOptions& options, Index samples) {
  if (options.block > samples / 2)
    throw input_error(
        "<block {}> is more than half of the {}, so resamples would hardly differ. Use a shorter one.",
        options.block, counted(samples, "sample"));
}

Footprint bootstrap_footprint(const BootstrapOptions& options, Index points, Index samples, Index modes,
                              Index threads) {
  const double own = resample_bytes(points, samples, modes);
  double bytes = own + 8 * real(samples) * real(samples);
  if (!bootstraps_from_gram(samples)) {
    const double factor = 8 * real(samples * factor_rank(points, samples, modes));
    const double products =
        matrix::product_bytes(samples, std::max(factor_pass_vectors, lanczos_width(modes)), threads);
    bytes = std::max(
        {2 * factor, factor + own, factor + products, 8 * real(samples * lanczos_vectors(modes)) + products});
  }
  // The values are packed for a checkpoint too.
  return {"bootstrap", bytes + 32 * real(options.resamples) * real(modes), 0,
          phase::solving | phase::finishing};
}

Intervals bootstrap(const BootstrapProblem& problem, const BootstrapOptions& options,
                    parallel::Progress& progress, Journal& journal) {
  return Bootstrap(problem, options, progress, journal).run();
}

}  // namespace eofkit::methods
