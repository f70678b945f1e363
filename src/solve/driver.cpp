#include "solve/driver.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "parallel/resources.hpp"
#include "solve/dispatcher.hpp"
#include "solve/missed_copies.hpp"

namespace eofkit::solve {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Eigenpairs;

/// AᵀA holds an eigenvalue this far below its largest to about eight digits. Smaller ones are solved for
/// again, with the larger ones projected out of A before it is squared.
constexpr double trusted_ratio = 1e-8;

/// With a goal for the variance, the search starts with this many.
constexpr Index first_stage_modes = 16;

/// Within this ratio, the eigenvectors of AᵀA give patterns that are orthogonal to twelve digits.
constexpr double mild_ratio = 1e-4;

/// Singular values below this fraction of the largest are rounding errors of the values as held.
double existence_ratio(const matrix::LinearOperator& op) { return op.value_size() == 4 ? 1e-6 : 1e-12; }

/// How many of the values it takes to sum to `goal`, or one more than there are.
Index count_reaching(std::span<const double> values, double goal) {
  Index count = 0;
  for (double sum = 0; count < std::ssize(values) && (sum += values[count]) < goal;) ++count;
  return count + 1;
}

class Driver {
 public:
  Driver(matrix::LinearOperator& op, const Facts& facts, const SvdOptions& options,
         parallel::Progress& progress)
      : op_(op),
        options_(options),
        scratch_(facts.scratch),
        knows_enough_(facts.knows_enough),
        ends_in_pair_(facts.ends_in_pair),
        unit_(op.stacking().multiplicity()),
        rank_(std::min(op.rows() * op.stacking().copies, op.columns() - (facts.centred ? unit_ : 0))),
        dispatcher_(op, facts.squared_norm, options, facts.spare_bytes, progress, facts.label),
        squared_norm_(facts.squared_norm),
        asked_(unit_ * std::min(most_modes(options), rank_ / unit_)),
        most_(std::min(asked_ + spare(), rank_)),
        goal_(options.variance > 0 && options.variance < 1 ? options.variance * facts.squared_norm
                                                           : HUGE_VAL) {
    if (!facts.may_round) dispatcher_.stop_rounding();
  }

  Solution run() {
    // A method's estimates can be a little low, and more so where it multiplies in float32. The second
    // attempt asks it for more, and in float64 alone.
    double worst = 0;
    for (const double margin : {0.9, 1e-2}) {
      if (worst > 0) dispatcher_.require_passes(1, worst);
      tolerance_ = std::max(margin * options_.tolerance, 1e-15);
      Factors factors = wanted_factors(leading_subspace());
      worst = std::ranges::max(factors.residuals);
      // A near miss is mostly rounding errors, spread over all directions, which a power step removes.
      if (worst > options_.tolerance && worst < 8 * options_.tolerance && is_exact()) {
        dispatcher_.require_passes(0, worst);
        Dense basis = joined(Dense(op_.columns(), 0), spanning(std::move(factors.products)));
        factors = {};  // Frees the projections before they are made again.
        factors = wanted_factors(std::move(basis));
        worst = std::ranges::max(factors.residuals);
      }
      if (worst <= options_.tolerance || !is_exact()) {
        if (knows_enough_) pin_down_next(factors);
        return {std::move(factors), dispatcher_.used(), std::move(next_), completes_pair_};
      }
      dispatcher_.stop_rounding();
    }
    throw held_by_rounding(options_, worst);
  }

 private:
  [[nodiscard]] bool is_exact() const { return dispatcher_.used() != Solver::randomized; }
  /// The vectors that are solved for beyond those wanted.
  [[nodiscard]] Index spare() const { return ends_in_pair_ ? unit_ : 0; }
  /// The real vectors of some modes.
  [[nodiscard]] Dense spanning(Dense modes) const {
    return unit_ > 1 ? linalg::paired(modes) : std::move(modes);
  }

  /// Solves for the mode after the last only if what the methods have seen of it is not enough, since it may
  /// lie in a floor of noise, where it converges slowly.
  void pin_down_next(Factors& factors) {
    const Index found = unit_ * factors.size();
    if (found == rank_ || (found < asked_ && std::isinf(goal_))) next_ = {0, 0};
    const auto will_do = [&](double tolerance) {
      return next_.residual <= tolerance || knows_enough_(factors, next_);
    };
    constexpr std::array tolerances = {1e-2, 1e-6};
    if (!is_exact() || will_do(tolerances.back())) return;

    factors.projections = {};  // The solver needs their room.
    factors.means = {};
    Dense basis = spanning(factors.right);
    double remaining =
        squared_norm_ - real(unit_) * linalg::dot(factors.singular_values, factors.singular_values);
    if (remaining < 1e-7 * squared_norm_) remaining = op_.squared_norm(basis);
    if (remaining <= std::pow(existence_ratio(op_) * factors.singular_values[0], 2)) next_ = {0, 0};
    for (const double tolerance : tolerances) {
      if (will_do(tolerance)) continue;
      next_ = NextPair::among(dispatcher_.run(dispatcher_.problem(basis, remaining, unit_, tolerance)).pairs,
                              0, tolerance);
      next_.value *= remaining;
    }
    factors = factors_within(std::move(basis));
  }

  Factors factors_within(Dense basis) {
    parallel::release_free_memory();
    const bool patterns_fit = dispatcher_.has_room_for_patterns(basis.cols());
    const std::string scratch = patterns_fit ? "" : scratch_;
    if (gram_products_.cols() == 0) return finish(op_, std::move(basis), scratch);
    return finish_eigenvectors(op_, std::move(basis), std::exchange(gram_products_, {}), scratch);
  }

  /// The modes within the span of `basis` that exist and are wanted.
  Factors wanted_factors(Dense basis) {
    Factors factors = factors_within(std::move(basis));
    std::vector<double> squares = factors.singular_values;
    std::erase_if(squares,
                  [&](double value) { return value < existence_ratio(op_) * factors.singular_values[0]; });
    for (double& value : squares) value *= value;
    const Index wanted = std::min(std::ssize(squares),
                                  count_reaching(squares, goal_ / real(unit_)) + (completes_pair_ ? 1 : 0));
    if (wanted < factors.size()) next_ = {};
    completes_pair_ &= wanted == factors.size();
    factors.truncate(wanted);
    return factors;
  }

  /// Rank 0 orthonormalises, so that every rank has the same bits.
  [[nodiscard]] Dense joined(Dense basis, ConstView more) const {
    return op_.comm().from_root([&] {
      basis.append(more);
      linalg::orthonormalise(basis);
      Eigenpairs pairs{std::vector<double>(basis.cols()), std::move(basis)};
      return paired_for(op_, std::move(pairs)).vectors;
    });
  }

  /// How many modes to look for next. With a goal for the variance, each stage takes at least as many as the
  /// smallest eigenvalue so far says are needed; the Gram matrix gives all for the price of a few.
  [[nodiscard]] Index stage_size(Index found, double shortfall, double smallest) const {
    const Index left = most_ - found;
    if (std::isinf(goal_)) return left;
    const double needed =
        found == 0 ? real(unit_ * first_stage_modes) : std::max(real(found), 2 * shortfall / smallest);
    const Index count = round_up(static_cast<Index>(std::min(real(left), needed)), unit_);
    return dispatcher_.choice(found, count) == Solver::gram ? left : count;
  }

  /// An orthonormal basis of the leading right singular vectors. One stage finds a given number of modes of
  /// real data. More follow to reach a goal for the variance, or for each further eight orders of magnitude.
  Dense leading_subspace() {
    Dense basis(op_.columns(), 0);
    double remaining = squared_norm_;
    double explained = 0;
    double largest = 0;
    double smallest = 0;
    std::vector<double> values;
    completes_pair_ = false;
    while (true) {
      Eigenpairs pairs = solve_stage(basis, remaining, stage_size(basis.cols(), goal_ - explained, smallest));
      const double least_trusted = trusted_ratio * pairs.values[0];
      const Index trusted = std::max<Index>(
          unit_, std::ranges::count_if(pairs.values, [&](double value) { return value >= least_trusted; }));
      linalg::scale(pairs.values, remaining);
      const Index enough = std::min(
          most_ - basis.cols(), round_up(count_reaching(pairs.values, goal_ - explained), unit_) + spare());
      next_.value *= remaining;
      if (enough < pairs.size()) next_ = NextPair::among(pairs, enough, 0);
      pairs.truncate(std::min(trusted, enough));
      if (basis.cols() > 0 || trusted < enough || pairs.values.back() < mild_ratio * pairs.values[0])
        gram_products_ = {};
      values.insert(values.end(), pairs.values.begin(), pairs.values.end());
      if (trusted >= enough) {
        basis = basis.cols() == 0 ? std::move(pairs.vectors) : joined(std::move(basis), pairs.vectors);
        return without_spare({std::move(values), std::move(basis)});
      }

      largest = std::max(largest, pairs.values.front());
      smallest = pairs.values.back();
      explained += std::reduce(pairs.values.begin(), pairs.values.end());
      // One more product clears these vectors of the small modes, down to rounding, before they are locked.
      dispatcher_.require_passes(2, Outcome().shortfall);
      const Dense clear_of_basis = joined(basis, pairs.vectors);
      const Dense products =
          op_.product(clear_of_basis.view().columns({basis.cols(), clear_of_basis.cols()}));
      basis = joined(std::move(basis), products);
      remaining = op_.squared_norm(basis);
      next_ = {0, 0};
      if (remaining <= std::pow(existence_ratio(op_), 2) * largest) return basis;
    }
  }

  /// The vectors that are wanted, and the next if it completes a pair.
  Dense without_spare(Eigenpairs pairs) {
    Index wanted = std::min(asked_, count_reaching(pairs.values, goal_));
    if (!ends_in_pair_ || pairs.size() <= wanted) return std::move(pairs.vectors);
    completes_pair_ = op_.comm().from_root([&] {
      Eigenpairs leading = pairs;
      leading.truncate(wanted + 1);
      return ends_in_pair_(leading);
    });
    if (completes_pair_) ++wanted;
    if (wanted < pairs.size()) next_ = NextPair::among(pairs, wanted, 0);
    pairs.truncate(wanted);
    return std::move(pairs.vectors);
  }

  /// The leading eigenpairs outside `locked`, with every copy of those that are repeated.
  Eigenpairs solve_stage(const Dense& locked, double scale, Index count) {
    Outcome outcome = dispatcher_.run(dispatcher_.problem(locked, scale, count, tolerance_));
    Eigenpairs& pairs = outcome.pairs;
    next_ = outcome.next;
    gram_products_ = std::move(outcome.products);
    if (knows_enough_ && has_no_copy_above_next(locked, scale, outcome)) return std::move(pairs);
    while (locked.cols() + count < op_.columns()) {
      const double margin = std::max(10 * tolerance_, 1e-12);
      const double ceiling = std::max(pairs.values.back(), trusted_ratio * pairs.values[0]) +
                             margin * std::max(pairs.values.back(), residual_floor * pairs.values[0]);
      Suspect suspect = smallest_suspect(pairs.values, outcome.sure_multiplicity, ceiling, std::sqrt(margin));
      op_.comm().broadcast(suspect);
      if (suspect.value == 0) break;

      const Dense found = joined(locked, pairs.vectors);
      const Verdict verdict = search_for_copies(dispatcher_.problem(found, scale, 1, tolerance_), suspect);
      if (verdict == Verdict::nothing_missed) break;
      dispatcher_.require_passes(2, 0);
      const Index wanted = std::min(round_up(ceil_div(count, 2), unit_), op_.columns() - found.cols());
      const Outcome more = dispatcher_.run(dispatcher_.problem(found, scale, wanted, tolerance_));
      if (more.pairs.values[0] <= suspect.ceiling) break;
      next_ = {};
      pairs = best_within(joined(found, more.pairs.vectors), locked.cols(), scale, count);
    }
    return std::move(pairs);
  }

  /// A missed copy of the last eigenvalue would be the true next one. With the next vector locked too, ruling
  /// that out costs no more than the search for other copies, and stands for it.
  bool has_no_copy_above_next(const Dense& locked, double scale, const Outcome& outcome) {
    const std::vector<double>& values = outcome.pairs.values;
    const double ceiling = std::midpoint(values.back(), next_.value);
    // No sampling error is smaller than this, so closer eigenvalues are as good as copies.
    const bool is_clear = values.back() - next_.value > std::sqrt(2 / real(op_.columns())) * values.back();
    Suspect suspect = smallest_suspect(values, outcome.sure_multiplicity, ceiling,
                                       std::sqrt(std::max(10 * tolerance_, 1e-12)));
    if (!is_clear || !next_.is_known() || suspect.value != values.back()) suspect = {};
    op_.comm().broadcast(suspect);
    if (suspect.value == 0) return false;
    const Dense found = joined(joined(locked, outcome.pairs.vectors), next_.vector);
    if (search_for_copies(dispatcher_.problem(found, scale, 1, tolerance_), suspect) ==
        Verdict::nothing_missed)
      return true;
    next_ = {};
    return false;
  }

  /// The Rayleigh-Ritz pairs in the span of the columns of `basis` from `first` on.
  Eigenpairs best_within(const Dense& basis, Index first, double scale, Index count) {
    dispatcher_.require_passes(1, 0);
    const ConstView span = basis.view().columns({first, basis.cols()});
    const Dense products = op_.product(span);
    return op_.comm().from_root([&] {
      Dense small = linalg::inner_products(span, products);
      linalg::scale(small.storage(), 1 / scale);
      Eigenpairs pairs = linalg::leading_eigenpairs(std::move(small), count);
      pairs.vectors = linalg::times(span, pairs.vectors);
      return paired_for(op_, std::move(pairs));
    });
  }

  matrix::LinearOperator& op_;
  SvdOptions options_;
  std::string scratch_;
  std::function<bool(const Factors&, const NextPair&)> knows_enough_;
  std::function<bool(const Eigenpairs&)> ends_in_pair_;
  Index unit_;  ///< The real vectors of a mode. The counts below are of vectors.
  Index rank_;  ///< The most that A can have.
  Dispatcher dispatcher_;
  double squared_norm_;
  Index asked_;
  Index most_;   ///< With any spare one.
  double goal_;  ///< The sum of squares to explain, or infinity.
  double tolerance_ = 0;
  bool completes_pair_ = false;
  NextPair next_;        ///< After the modes found so far.
  Dense gram_products_;  ///< AᵀA V, if the finish can do with these.
};

}  // namespace

Index most_modes(const SvdOptions& options) {
  return options.modes > 0 ? options.modes : options.variance > 0 ? all_modes : default_modes;
}

Index first_modes(const SvdOptions& options) {
  return std::min(options.variance > 0 ? first_stage_modes : all_modes, most_modes(options));
}

void check_options(const SvdOptions& options) {
  if (options.modes < 0) throw input_error("<modes> cannot be negative, as {} is.", options.modes);
  if (!(options.variance >= 0 && options.variance <= 1)) {
    throw input_error("<variance> must be a fraction up to 1, such as 0.9, and not {:g}.", options.variance);
  }
  if (!(options.tolerance > 0 && options.tolerance < 1))
    throw input_error("<tol> must be above 0 and below 1, not {:g}.", options.tolerance);
  if (options.max_passes < 0)
    throw input_error("<max-passes> cannot be negative, as {} is.", options.max_passes);
}

parallel::SharedError held_by_rounding(const SvdOptions& options, double residual) {
  return parallel::SharedError(
      {ErrorKind::convergence,
       phrase(
           "rounding errors keep the largest residual at {:.1e}, above the tolerance of {:g}. Raise <tol>.",
           residual, options.tolerance)});
}

Solution decompose(matrix::LinearOperator& op, const Facts& facts, const SvdOptions& options,
                   parallel::Progress& progress, Journal& journal) {
  Solution solution = Driver(op, facts, options, progress).run();
  const Factors& factors = solution.factors;
  const Index unit = op.stacking().multiplicity();
  if (options.solver != Solver::automatic && solution.solver != options.solver) {
    journal.notice("With only {} for these modes there is no room to iterate, so the Gram matrix was used.",
                   counted(op.columns() / unit, "sample"));
  }
  if (const double worst = std::ranges::max(factors.residuals); worst > options.tolerance) {
    journal.notice("The randomized modes are approximate: their residuals reach {:.1e}.", worst);
  }
  const double explained =
      real(unit) * linalg::dot(factors.singular_values, factors.singular_values) / facts.squared_norm;
  if (options.variance > 0 && options.modes > 0 && factors.size() >= options.modes &&
      explained < options.variance - 1e-9) {
    journal.notice("<modes> stops at {:.1f}% of the variance, short of <variance>.", 100 * explained);
  }
  if (options.variance == 0 && options.modes != all_modes && factors.size() < most_modes(options)) {
    journal.notice("The data has only {}, and not the {} asked for.", counted(factors.size(), "mode"),
                   most_modes(options));
  }
  return solution;
}

}  // namespace eofkit::solve
