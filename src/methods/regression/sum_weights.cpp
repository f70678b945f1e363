#include "methods/regression/sum_weights.hpp"

#include <cmath>

#include "core/box.hpp"
#include "linalg/blas.hpp"

namespace eofkit::methods {
namespace {

// Shares of the sum of squares about the first value.
constexpr double rounding_share = 1e-11;
constexpr double least_exact_share = 1e-7;

std::vector<double> masked(std::span<const double> values, std::span<const double> mask) {
  std::vector<double> product(values.size());
  std::ranges::transform(values, mask, product.begin(), std::multiplies());
  return product;
}

linalg::ConstView as_column(std::span<const double> values) {
  return {values.data(), std::ssize(values), 1, std::ssize(values)};
}

}  // namespace

void LinearRemoval::add(std::span<const double> shape, std::span<const double> mask) {
  std::vector<double> fit = masked(shape, mask);
  linalg::scale(fit, 1 / linalg::dot(fit, shape));
  pull_back(fit);
  shapes_.append(as_column(shape));
  fits_.append(as_column(fit));
}

void LinearRemoval::add_jointly(std::span<const double> shape, std::span<const double> mask) {
  std::vector<double> rest(shape.begin(), shape.end());
  for (Index i = 0; i < terms(); ++i)
    linalg::add_multiple(-linalg::dot(fits_.col(i), shape), shapes_.col(i), rest);
  if (linalg::norm(masked(rest, mask)) > 1e-6 * linalg::norm(shape)) add(rest, mask);
}

void LinearRemoval::pull_back(std::span<double> weights) const {
  std::vector<double> factors;
  for (Index i = 0; i < terms(); ++i) factors.push_back(linalg::dot(shapes_.col(i), weights));
  for (Index i = 0; i < terms(); ++i) linalg::add_multiple(-factors[i], fits_.col(i), weights);
}

Index SumWeights::count_for(const Pairing& pairing, Index terms) {
  return pairing.maps() + (std::ranges::max(pairing.windows()) + 1) * (2 + 3 * (terms + 1));
}

SumWeights::SumWeights(const Pairing& pairing, const LinearRemoval& removal)
    : maps_(pairing.maps()),
      terms_(removal.terms() + 1),
      weights_(pairing.samples(), count_for(pairing, removal.terms())) {
  const std::vector<Index> windows = pairing.windows();
  windows_ = std::ranges::max(windows) + 1;
  for (Index map = 0, weighed = 0; map < maps(); ++map) {
    std::vector<double> x = pairing.partners(map);
    const Index window = windows[map];
    maps_[map] = {window, centre(x, pairing.follows)};
    const double factor = 1 / (real(maps_[map].series.count - 1) * maps_[map].series.deviation());
    const std::span<double> slope = weights_.col(of_values().begin + map);
    for (Index t = 0; t < pairing.samples(); ++t) slope[t] = std::isnan(x[t]) ? 0 : factor * x[t];
    removal.pull_back(slope);
    if (window < weighed) continue;

    for (Index t = 0; t < pairing.samples(); ++t) {
      weights_(t, of_squares().begin + window) = std::isnan(x[t]) ? 0 : 1;
      weights_(t, of_products().begin + window) =
          t > 0 && pairing.follows[t] && !std::isnan(x[t] + x[t - 1]) ? 1 : 0;
    }
    weigh_window(weighed++, removal);
  }
}

void SumWeights::weigh_window(Index window, const LinearRemoval& removal) {
  const Index n = weights_.rows();
  const std::span<const double> is_paired = weights_.col(of_squares().begin + window);
  const std::span<const double> has_neighbour = weights_.col(of_products().begin + window);
  LinearRemoval centred = removal;
  centred.add(std::vector(n, 1.0), is_paired);
  const linalg::Dense& b = centred.shapes();

  const Index first = first_column_of(window);
  linalg::copy(centred.fits(), weights_.view().columns({first, first + terms_}));
  // For the quadratic form ½ yᵀ Q y of either sum, V = Q B. Then E or F is ½ D Bᵀ V − V.
  const linalg::View v = weights_.view().columns({first + terms_, first + 3 * terms_});
  for (Index i = 0; i < terms_; ++i) {
    for (Index t = 0; t < n; ++t) {
      v(t, i) = 2 * is_paired[t] * b(t, i);
      v(t, terms_ + i) =
          (t > 0 ? has_neighbour[t] * b(t - 1, i) : 0) + (t + 1 < n ? has_neighbour[t + 1] * b(t + 1, i) : 0);
    }
  }
  const linalg::Dense overlaps = linalg::inner_products(b, v);
  linalg::gemm(0.5, centred.fits(), linalg::Op::plain, overlaps, linalg::Op::plain, -1, v);
}

bool SumWeights::find_links(linalg::ConstView sums, std::span<const Index> points, linalg::View links) const {
  const Index count = std::ssize(points);
  linalg::Dense deviations(count, windows_);
  linalg::Dense autocorrelations(count, windows_);
  for (Index map = 0, found = 0; map < maps(); ++map) {
    const Index window = maps_[map].window;
    const SeriesMoments& x = maps_[map].series;
    for (Index i = 0; i < count && window == found; ++i) {
      const Index point = points[i];
      const double raw = sums(point, of_squares().begin + window);
      SeriesMoments y = {x.count, raw, x.neighbours, sums(point, of_products().begin + window)};
      for (Index d = first_column_of(window); d < first_column_of(window) + terms_; ++d) {
        y.squares += sums(point, d) * sums(point, d + terms_);
        y.products += sums(point, d) * sums(point, d + 2 * terms_);
      }
      if (terms_ > 1 && y.squares < least_exact_share * raw) return false;
      deviations(i, window) = y.squares > rounding_share * raw ? y.deviation() : 0;
      autocorrelations(i, window) = y.autocorrelation();
    }
    found = std::max(found, window + 1);

    const double memory = x.autocorrelation();
    for (Index i = 0; i < count; ++i) {
      const Link link = test_link(sums(points[i], of_values().begin + map), deviations(i, window), x.count,
                                  memory * autocorrelations(i, window));
      for (Index result = 0; result < link::count; ++result) links(i, result * maps() + map) = link[result];
    }
  }
  return true;
}

}  // namespace eofkit::methods
