#include "transform/cycle.hpp"

#include <cmath>

#include "core/vectorised.hpp"
#include "linalg/blas.hpp"

namespace eofkit::transform {
namespace {

using cf::harmonic_terms;

/// Enough lanes for the loops over monthly data to be long.
constexpr Index lanes_per_group = 8;

/// Returns the sum of the valid values less the origin, and their count.
EOFKIT_VECTORISED std::pair<double, double> sum_of_valid(const double* values, Index size, double origin) {
  double sum = 0;
  double count = 0;
#pragma omp simd reduction(+ : sum, count)
  for (Index i = 0; i < size; ++i) {
    sum += std::isnan(values[i]) ? 0.0 : values[i] - origin;
    count += std::isnan(values[i]) ? 0.0 : 1.0;
  }
  return {sum, count};
}

EOFKIT_VECTORISED void add_to_lanes(const double* values, Index size, double origin, double* sums,
                                    double* counts) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    sums[i] += std::isnan(values[i]) ? 0.0 : values[i] - origin;
    counts[i] += std::isnan(values[i]) ? 0.0 : 1.0;
  }
}

/// `stride` is 0 or 1.
EOFKIT_VECTORISED void subtract_lanes(const double* lanes, Index stride, double* values, Index size) {
  if (stride == 0) {
    const double same = *lanes;
#pragma omp simd
    for (Index i = 0; i < size; ++i) values[i] -= same;
  } else {
#pragma omp simd
    for (Index i = 0; i < size; ++i) values[i] -= lanes[i];
  }
}

EOFKIT_VECTORISED double product_about(double origin, const double* values, const double* wave, Index size) {
  double sum = 0;
#pragma omp simd simdlen(16) reduction(+ : sum)
  for (Index i = 0; i < size; ++i) sum += (values[i] - origin) * wave[i];
  return sum;
}

/// Sets the sums of the products of the terms, which follow from the sums of the waves.
void set_equations(const cf::Waves& sums, linalg::NormalEquations& equations) {
  const auto cosine = [&](Index harmonic) { return harmonic == 0 ? sums[0] : sums[2 * harmonic - 1]; };
  const auto sine = [&](Index harmonic) { return harmonic == 0 ? 0 : sums[2 * harmonic]; };
  const auto is_sine = [](Index term) { return term > 0 && term % 2 == 0; };
  for (Index i = 0; i < harmonic_terms; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const Index sum = (i + 1) / 2 + (j + 1) / 2;
      const Index difference = (i + 1) / 2 - (j + 1) / 2;
      equations.matrix()(i, j) =
          0.5 * (is_sine(i) == is_sine(j) ? cosine(difference) + (is_sine(i) ? -1 : 1) * cosine(sum)
                                          : sine(sum) + (is_sine(i) ? 1 : -1) * sine(difference));
    }
  }
}

/// The sums of pools are rounded like the values, and so tell less about nearly dependent terms.
double negligible_pivot(double count, bool is_pooled) { return (is_pooled ? 1e-5 : 1e-10) * count; }

}  // namespace

Cycle::Cycle(cf::AnnualCycle kind, std::vector<Part> parts, double damping)
    : kind_(std::move(kind)), parts_(std::move(parts)), damping_(damping) {
  if (kind_.is_harmonic()) {
    tabulate_waves();
  } else if (terms() > 0) {
    cut_segments();
  }
}

void Cycle::cut_segments() {
  const Index groups = kind_.groups();
  lanes_ = groups * lanes_per_group;
  for (Index first = 0, end = 0; first < std::ssize(parts_); first = end) {
    const Part& start = parts_[first];
    const bool rises = first + 1 < std::ssize(parts_) && parts_[first + 1].group != start.group;
    const auto belongs = [&](Index part) {
      const Index lane = start.group + (rises ? part - first : 0);
      return lane < lanes_ && parts_[part].group == lane % groups && parts_[part].in_base == start.in_base;
    };
    while (end < std::ssize(parts_) && belongs(end)) ++end;
    segments_.push_back({{first, end}, start.group, rises, start.in_base});
  }
}

void Cycle::tabulate_waves() {
  groups_.resize(kind_.groups());
  for (const bool in_base : {true, false}) {
    for (Index part = 0; part < std::ssize(parts_); ++part) {
      Group& group = groups_[parts_[part].group];
      if (parts_[part].in_base != in_base) continue;
      group.parts.push_back(part);
      group.in_base += in_base ? 1 : 0;
    }
  }
  for (Group& group : groups_) {
    cf::Waves sums{};
    group.waves = linalg::Dense(std::ssize(group.parts), std::ssize(sums));
    for (Index i = 0; i < std::ssize(group.parts); ++i) {
      const cf::Waves waves = cf::waves_at(parts_[group.parts[i]].years);
      for (Index j = 0; j < std::ssize(waves); ++j) {
        group.waves(i, j) = waves[j];
        sums[j] += i < group.in_base ? waves[j] : 0;
      }
    }
    set_equations(sums, group.complete);
    group.complete.factorise(negligible_pivot(sums[0], false));
  }
}

void Cycle::fit_means(const PartValues& values, std::span<double> coefficients, Workspace& workspace) const {
  std::vector<double>& sums = workspace.sums;
  std::vector<double>& counts = workspace.counts;
  sums.assign(lanes_, 0);
  counts.assign(lanes_, 0);
  for (const auto& [parts, lane, rises, in_base] : segments_) {
    if (!in_base) continue;
    const double* first = &values.means[parts.begin];
    if (!values.pools.empty()) {
      for (Index i = 0; i < parts.size(); ++i) {
        if (std::isnan(first[i])) continue;
        sums[lane + (rises ? i : 0)] += values.count(parts.begin + i) * (first[i] - values.origin);
        counts[lane + (rises ? i : 0)] += values.count(parts.begin + i);
      }
    } else if (rises) {
      add_to_lanes(first, parts.size(), values.origin, &sums[lane], &counts[lane]);
    } else {
      const auto [sum, count] = sum_of_valid(first, parts.size(), values.origin);
      sums[lane] += sum;
      counts[lane] += count;
    }
  }
  const Index groups = kind_.groups();
  for (Index half = lanes_ / 2; half >= groups; half /= 2) {
    for (Index lane = 0; lane < half; ++lane) sums[lane] += sums[half + lane];
    for (Index lane = 0; lane < half; ++lane) counts[lane] += counts[half + lane];
  }
  for (Index group = 0; group < groups; ++group)
    coefficients[group] = values.origin + sums[group] / counts[group];
}

void Cycle::remove_means(std::span<double> means, std::span<const double> coefficients,
                         Workspace& workspace) const {
  std::vector<double>& lanes = workspace.values;
  lanes.resize(lanes_);
  for (Index lane = 0; lane < lanes_; lane += std::ssize(coefficients))
    std::ranges::copy(coefficients, &lanes[lane]);
  for (const Segment& segment : segments_)
    subtract_lanes(&lanes[segment.first_lane], segment.rises ? 1 : 0, &means[segment.parts.begin],
                   segment.parts.size());
}

std::span<double> Cycle::gathered(const Group& group, std::span<double> means, Workspace& workspace) {
  workspace.values.resize(group.parts.size());
  std::ranges::transform(group.parts, workspace.values.begin(), [&](Index part) { return means[part]; });
  return workspace.values;
}

cf::Waves Cycle::waves_of(const Group& group, Index i, const PartValues& values) {
  cf::Waves waves = {1};
  const Index part = group.parts[i];
  for (Index j = 1; j < std::ssize(waves); ++j) {
    waves[j] = values.pools.empty()
                   ? group.waves(i, j)
                   : values.pools[part * values.width() + cf::pool::waves + j - 1] / values.count(part);
  }
  return waves;
}

void Cycle::fit_with_gaps(const Group& group, const PartValues& values, std::span<double> coefficients,
                          Workspace& workspace) const {
  cf::Waves sums{};
  std::ranges::fill(coefficients, 0.0);
  for (Index i = 0; i < group.in_base; ++i) {
    const Index part = group.parts[i];
    if (std::isnan(values.means[part])) continue;
    const cf::Waves waves = waves_of(group, i, values);
    const double count = values.count(part);
    const double total = count * (values.means[part] - values.origin);
    for (Index j = 0; j < std::ssize(waves); ++j) sums[j] += count * waves[j];
    for (Index j = 0; j < harmonic_terms; ++j) coefficients[j] += total * waves[j];
    for (Index j = 1; j < harmonic_terms && !values.pools.empty(); ++j)
      coefficients[j] += values.pools[part * values.width() + cf::pool::covariances + j - 1];
  }
  if (sums[0] == 0) {
    std::ranges::fill(coefficients, NAN);
    return;
  }
  set_equations(sums, workspace.equations);
  for (Index j = 1; j < harmonic_terms; ++j) workspace.equations.matrix()(j, j) += damping_;
  workspace.equations.factorise(negligible_pivot(sums[0], !values.pools.empty()));
  workspace.equations.solve(coefficients);
  for (Index i = group.in_base; i < std::ssize(group.parts); ++i) {
    cf::Waves waves = waves_of(group, i, values);
    if (workspace.equations.leverage(waves) > 1) values.means[group.parts[i]] = NAN;
  }
}

void Cycle::fit(const PartValues& values, std::span<double> coefficients, Workspace& workspace) const {
  if (!kind_.is_harmonic()) return fit_means(values, coefficients, workspace);
  for (const Group& group : groups_) {
    const std::span<double> own =
        coefficients.subspan((&group - groups_.data()) * harmonic_terms, harmonic_terms);
    if (values.is_complete && values.pools.empty() && group.in_base > 0) {
      const std::span<const double> series = gathered(group, values.means, workspace);
      for (Index j = 0; j < harmonic_terms; ++j)
        own[j] = product_about(values.origin, series.data(), group.waves.col(j).data(), group.in_base);
      group.complete.solve(own);
    } else {
      fit_with_gaps(group, values, own, workspace);
    }
    own[0] += values.origin;
  }
}

void Cycle::remove(const PartValues& values, std::span<const double> coefficients,
                   Workspace& workspace) const {
  if (!kind_.is_harmonic()) return remove_means(values.means, coefficients, workspace);
  for (const Group& group : groups_) {
    const std::span<const double> own =
        coefficients.subspan((&group - groups_.data()) * harmonic_terms, harmonic_terms);
    const std::span<double> series = gathered(group, values.means, workspace);
    for (Index j = 0; j < harmonic_terms && values.pools.empty(); ++j)
      linalg::add_multiple(-own[j], group.waves.col(j), series);
    for (Index i = 0; i < std::ssize(series); ++i) {
      if (!values.pools.empty())
        series[i] -=
            linalg::dot(own, std::span<const double>(waves_of(group, i, values)).first(harmonic_terms));
      values.means[group.parts[i]] = series[i];
    }
  }
}

}  // namespace eofkit::transform
