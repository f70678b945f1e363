#include "methods/regression/pairing.hpp"

#include <cmath>
#include <map>

#include "methods/regression/student_t.hpp"

namespace eofkit::methods {

std::vector<double> Pairing::partners(Index map) const {
  const std::span<const double> x = series.col(map / lags.size());
  const Index lag = lags.begin + map % lags.size();
  std::vector<double> found(samples(), NAN);
  for (Range piece; piece.end < samples();) {
    piece = {piece.end, piece.end + 1};
    if (std::isnan(x[piece.begin])) continue;
    while (piece.end < samples() && follows[piece.end] && !std::isnan(x[piece.end])) ++piece.end;
    for (Index t = piece.begin; t < piece.end; ++t) {
      if (piece.contains(t - lag)) found[t] = x[t - lag];
    }
  }
  return found;
}

std::vector<Index> Pairing::windows() const {
  std::map<std::vector<bool>, Index> kinds;
  std::vector<Index> found;
  for (Index j = 0; j < series.cols(); ++j) {
    std::vector<bool> is_missing;
    for (const double value : series.col(j)) is_missing.push_back(std::isnan(value));
    const Index kind = kinds.try_emplace(std::move(is_missing), std::ssize(kinds)).first->second;
    for (Index i = 0; i < lags.size(); ++i) found.push_back(kind * lags.size() + i);
  }
  return found;
}

double SeriesMoments::deviation() const { return std::sqrt(squares / real(count - 1)); }

double SeriesMoments::autocorrelation() const {
  return neighbours > 0 ? products / squares * real(count - 1) / real(neighbours) : 0;
}

SeriesMoments centre(std::span<double> values, const std::vector<bool>& follows) {
  SeriesMoments moments;
  double origin = 0;
  double sum = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    if (moments.count++ == 0) origin = value;
    sum += value - origin;
  }
  const double shift = sum / real(moments.count);
  for (std::size_t t = 0; t < values.size(); ++t) {
    if (std::isnan(values[t])) continue;
    values[t] = (values[t] - origin) - shift;
    moments.squares += values[t] * values[t];
    if (t == 0 || !follows[t] || std::isnan(values[t - 1])) continue;
    moments.products += values[t] * values[t - 1];
    ++moments.neighbours;
  }
  return moments;
}

Link test_correlation(double slope, double correlation, Index pairs, double effective) {
  const double kept = std::clamp(effective, real(least_pairs), real(pairs));
  return {slope, correlation, kept, correlation_p_value(correlation, kept - 2)};
}

Link test_link(double slope, double deviation, Index pairs, double memory) {
  if (deviation == 0) return {0, NAN, NAN, NAN};
  return test_correlation(slope, std::clamp(slope / deviation, -1.0, 1.0), pairs,
                          real(pairs) * (1 - memory) / (1 + memory));
}

std::pair<Link, Index> link_over_valid_pairs(std::vector<double> partners, std::vector<double> values,
                                             const std::vector<bool>& follows) {
  for (std::size_t t = 0; t < values.size(); ++t) {
    if (std::isnan(partners[t] + values[t])) partners[t] = values[t] = NAN;
  }
  const SeriesMoments x = centre(partners, follows);
  const SeriesMoments y = centre(values, follows);
  if (x.count < least_pairs || x.squares == 0) return {{NAN, NAN, NAN, NAN}, x.count};
  double sum = 0;
  for (std::size_t t = 0; t < values.size(); ++t) sum += std::isnan(values[t]) ? 0 : partners[t] * values[t];
  return {test_link(sum / real(x.count - 1) / x.deviation(), y.deviation(), x.count,
                    x.autocorrelation() * y.autocorrelation()),
          x.count};
}

double allow_for_gaps(double effective, Index pairs, double continuity) {
  return real(pairs) / (1 + std::min(1.0, continuity) * (real(pairs) / effective - 1));
}

}  // namespace eofkit::methods
