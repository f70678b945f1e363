// p is the incomplete beta function I(x; a, ½), with x = 1 − r² and a half the degrees of freedom. With
// w = −ln x and T = a − ¼,
//
//     p B(a, ½) = ∫ exp(−T v) (2 sinh(v/2))^(−½) dv   from w to ∞.
//
// A power series of the second factor makes that a sum of incomplete gamma functions (DiDonato and Morris
// 1992), of which a few terms do for large a. The same sum at w = 0 is B, so no gamma function is called.

#include "methods/regression/student_t.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace eofkit::methods {
namespace {

constexpr int sinh_terms = 10;
constexpr double least_expanded = 8;  ///< Of a.
constexpr double negligible_term = 1e-14;

/// (sinh(v/2) / (v/2))^(−½) = Σ c[k] v^(2k), by Miller's recurrence for the power of a series.
constexpr std::array<double, sinh_terms> sinh_coefficients = [] {
  std::array<double, sinh_terms> base = {1};
  std::array<double, sinh_terms> power = {1};
  for (int n = 1; n < sinh_terms; ++n) {
    base[n] = base[n - 1] / (8 * n * (2 * n + 1));
    for (int k = 1; k <= n; ++k) power[n] += (0.5 * k - n) * base[k] * power[n - k] / n;
  }
  return power;
}();

/// The integral above, over √(π/T). Γ(s + 1, u) = s Γ(s, u) + u^s exp(−u) leads from each term to the next.
double beta_integral(double a, double w) {
  const double inverse = 1 / (a - 0.25);
  const double u = (a - 0.25) * w;
  double gamma = w > 0 ? std::erfc(std::sqrt(u)) : 1;
  double edge = w > 0 ? std::sqrt(u) * std::numbers::inv_sqrtpi * std::exp(-u) : 0;
  double sum = gamma;
  for (int k = 1; k < sinh_terms; ++k, edge *= w * w) {
    gamma = ((2 * k - 1.5) * gamma + edge) * inverse;
    gamma = ((2 * k - 0.5) * gamma + edge * w) * inverse;
    const double term = sinh_coefficients[k] * gamma;
    sum += term;
    if (std::abs(term) <= 1e3 * negligible_term * sum) break;  // The next is far smaller.
  }
  return sum;
}

}  // namespace

double correlation_p_value(double correlation, double freedom) {
  const double r = std::abs(correlation);
  const double x = (1 - r) * (1 + r);
  if (!(x > 0)) return x <= 0 ? 0 : NAN;
  const double w = r < 0.5 ? -std::log1p(-r * r) : -std::log(x);
  const bool is_expanded = w <= 1;
  double a = freedom / 2;
  if (is_expanded && a >= least_expanded) return std::min(1.0, beta_integral(a, w) / beta_integral(a, 0));

  // I(x; a) = I(x; a + 1) + x^a r / (a B(a, ½)) raises a. For small x, those terms alone converge.
  double raised = a;
  double ratio = 1;  // B(raised) / B(a).
  for (; raised < least_expanded; ++raised) ratio *= raised / (raised + 0.5);
  const double whole = beta_integral(raised, 0);
  double term = std::exp(-a * w) * r * ratio / (a * whole * std::sqrt(std::numbers::pi / (raised - 0.25)));
  double p = is_expanded ? beta_integral(raised, w) / whole : 0;
  for (; is_expanded ? a < raised : term > negligible_term * p; ++a) {
    p += term;
    term *= x * (a + 0.5) / (a + 1);
  }
  return std::min(1.0, p);
}

}  // namespace eofkit::methods
