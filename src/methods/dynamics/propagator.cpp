#include "methods/dynamics/propagator.hpp"

#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "linalg/general/general.hpp"
#include "methods/coupled/pairs.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using Complex = std::complex<double>;

/// Moduli as close as this are equal but for the errors of the PCs.
constexpr double equal_moduli = 1e-7;

std::vector<Range> conjugate_groups(std::span<const Complex> values) {
  std::vector<Range> groups;
  for (Index j = 0; j < std::ssize(values); j = groups.back().end)
    groups.push_back({j, j + (values[j].imag() > 0 ? 2 : 1)});
  return groups;
}

/// The least-squares M in later ≈ earlier × M, from a QR factorisation of the two side by side. It is nothing
/// if the earlier samples lack a combination of the PCs.
std::optional<Dense> fit_propagator(ConstView pcs, const SamplePairs& pairs) {
  constexpr Index block_rows = 256;
  const Index p = pcs.cols;
  Dense triangle(2 * p, 2 * p);
  Dense block(block_rows, 2 * p);
  for (Index first = 0; first < pairs.size(); first += block_rows) {
    const Index rows = std::min(block_rows, pairs.size() - first);
    for (Index j = 0; j < p; ++j) {
      for (Index i = 0; i < rows; ++i) {
        block(i, j) = pcs(pairs.left[first + i], j);
        block(i, p + j) = pcs(pairs.right[first + i], j);
      }
    }
    linalg::absorb_rows(triangle, block.view().row_block({0, rows}));
  }
  const ConstView earlier = triangle.view().block({0, p}, {0, p});
  if (linalg::right_singular_pairs(earlier).values.back() < 1e-6) return std::nullopt;
  return linalg::solve_general(Dense(earlier), Dense(triangle.view().block({0, p}, {p, 2 * p})));
}

/// Among modes that are equally damped, as steady waves are, the slowest comes first.
Oscillations least_damped_first(const linalg::GeneralEigenpairs& found) {
  std::vector<Range> groups = conjugate_groups(found.values);
  const auto modulus = [&](Range group) { return std::abs(found.values[group.begin]); };
  const auto angle = [&](Range group) { return std::abs(std::arg(found.values[group.begin])); };
  std::ranges::stable_sort(groups, std::greater(), modulus);
  for (auto first = groups.begin(); first != groups.end();) {
    const double least = modulus(*first) * (1 - equal_moduli);
    const auto last = std::find_if(first, groups.end(), [&](Range group) { return modulus(group) < least; });
    std::ranges::stable_sort(std::exchange(first, last), last, {}, angle);
  }
  Oscillations modes{.series = Dense(found.vectors.rows(), 0)};
  for (const Range group : groups) {
    for (Index j = group.begin; j < group.end; ++j) modes.multipliers.push_back(found.values[j]);
    modes.series.append(found.vectors.view().columns(group));
  }
  return modes;
}

/// The rows of the inverse of the series' combinations, so that the modes add up to the PCs. Real columns a
/// and b with the rows g and h give a g + b h = 2 Re (a + ib)(g − ih) / 2.
Dense dual_patterns(const Oscillations& modes) {
  constexpr double largest = 1e6;  // Their rounding errors grow as the square of this.
  const Index p = modes.series.rows();
  std::optional<Dense> patterns =
      linalg::solve_general(linalg::transposed(modes.series), linalg::identity(p));
  if (!patterns || !(linalg::norm(patterns->storage()) < largest)) {
    throw input_error(
        "with <pcs {}> some modes coincide, so that the field cannot be divided among them. Take other PCs, "
        "or "
        "another <lag>.",
        p);
  }
  for (const Range group : modes.groups()) {
    if (group.size() == 1) continue;
    linalg::scale(patterns->col(group.begin), 0.5);
    linalg::scale(patterns->col(group.begin + 1), -0.5);
  }
  return std::move(*patterns);
}

/// Looks from each step to the next for an oscillation that outlasts the lag, and is too quick for it.
void note_aliasing(ConstView pcs, const PopOptions& options, Journal& journal) {
  std::optional<Dense> by_steps = fit_propagator(pcs, lagged_pairs(options.pieces, 1));
  if (!by_steps) return;
  double shortest = HUGE_VAL;
  for (const Complex value : linalg::general_eigenpairs(std::move(*by_steps)).values) {
    if (std::pow(std::abs(value), real(options.lag)) > 0.2)
      shortest = std::min(shortest, period_of(value, 1));
  }
  if (shortest >= 2 * real(options.lag)) return;
  journal.notice(
      "The PCs oscillate with a period of {:.3g} steps, which <lag {}> mistakes for a longer one. Keep the "
      "lag "
      "under half of that.",
      shortest, options.lag);
}

}  // namespace

std::vector<Range> Oscillations::groups() const { return conjugate_groups(multipliers); }

void Oscillations::turn(Range group, Complex phase) {
  const auto multiply = [group](Dense& columns, Complex factor) {
    if (group.size() == 1) return linalg::scale(columns.col(group.begin), factor.real());
    for (Index i = 0; i < columns.rows(); ++i) {
      const Complex product = Complex(columns(i, group.begin), columns(i, group.begin + 1)) * factor;
      columns(i, group.begin) = product.real();
      columns(i, group.begin + 1) = product.imag();
    }
  };
  multiply(series, phase);
  multiply(patterns, std::conj(phase));
}

double period_of(Complex multiplier, Index lag) {
  const double angle = std::abs(std::arg(multiplier));
  return angle == 0 ? HUGE_VAL : 2 * std::numbers::pi * real(lag) / angle;
}

double e_folding_of(Complex multiplier, Index lag) {
  const double decay = -std::log(std::abs(multiplier));
  // Rounding would otherwise decide whether a steady mode grows or decays.
  return std::abs(decay) < 1e-13 ? HUGE_VAL : real(lag) / decay;
}

void check_pop(const PopOptions& options, Index pcs) {
  const Index pairs = lagged_pairs(options.pieces, options.lag).size();
  if (pairs > pcs) return;
  throw input_error(
      "<pcs {}> would predict any field exactly, since only {} pairs of samples are {} apart. Take fewer PCs "
      "than pairs, and far fewer for modes that mean something.",
      pcs, pairs, counted(options.lag, "step"));
}

Oscillations find_oscillations(ConstView pcs, const PopOptions& options, Journal& journal) {
  const SamplePairs pairs = lagged_pairs(options.pieces, options.lag);
  std::optional<Dense> propagator = fit_propagator(pcs, pairs);
  if (!propagator) {
    throw input_error(
        "with <pcs {}> a part of the field varies only in samples that have none {} later, so nothing shows "
        "how "
        "it evolves. Take fewer PCs, or look for an outlier at the end.",
        pcs.cols, counted(options.lag, "step"));
  }
  Oscillations modes = least_damped_first(linalg::general_eigenpairs(std::move(*propagator)));
  modes.patterns = dual_patterns(modes);

  if (options.lag > 1) note_aliasing(pcs, options, journal);
  // By the circular law, the multipliers of white noise fill a disc of this radius.
  if (const double chance = std::sqrt(real(pcs.cols) / real(pairs.size())); chance > 0.5) {
    journal.notice(
        "With <pcs {}> and only {} pairs of samples, noise alone gives multipliers of up to {:.2f}. Take "
        "fewer "
        "PCs.",
        pcs.cols, pairs.size(), chance);
  }
  return modes;
}

void judge_oscillations(std::span<const Complex> multipliers, std::span<const double> variance_fractions,
                        Index lag, Journal& journal) {
  if (std::abs(multipliers[0]) > 1 + 1e-6) {
    journal.notice(
        "Mode 1 grows, so its e-folding time is negative. A trend, an outlier or too many PCs can cause "
        "that; "
        "<detrend true> removes the first.");
  }
  const auto flips = [](Complex value) { return value.imag() == 0 && value.real() < 0; };
  if (const auto first = std::ranges::find_if(multipliers, flips); first != multipliers.end()) {
    journal.notice(
        "Mode {} changes its sign from one lag to the next, so its period of {} steps is only twice the lag. "
        "It "
        "is noise, or quicker than the lag resolves.",
        first - multipliers.begin() + 1, 2 * lag);
  }
  if (const auto most = std::ranges::max_element(variance_fractions); *most > 1 + 1e-6) {
    journal.notice(
        "Mode {} alone has {:.0f}% of the field's variance, since other modes are nearly parallel and cancel "
        "it. "
        "Read those together, or try other <pcs>.",
        most - variance_fractions.begin() + 1, 100 * *most);
  }
}

}  // namespace eofkit::methods
