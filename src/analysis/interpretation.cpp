#include "analysis/interpretation.hpp"

#include <numeric>

#include "analysis/prepared_matrix.hpp"
#include "dataset/grid/nearest_point.hpp"
#include "linalg/blas.hpp"
#include "linalg/complex/complex_vectors.hpp"
#include "linalg/normal_equations.hpp"
#include "methods/sampling_error.hpp"
#include "methods/sign.hpp"
#include "methods/waves/phases.hpp"

namespace eofkit::analysis {
namespace {

/// The share of a series' variance that is a sinusoid with the period of a year.
double annual_share(const dataset::Timeline& timeline, std::span<const double> series) {
  constexpr Index terms = 3;
  linalg::NormalEquations equations(terms);
  std::array<double, terms> products{};
  for (std::size_t t = 0; t < series.size(); ++t) {
    const cf::Waves waves = cf::waves_at(cf::years_at(timeline.calendar.value(), timeline.samples[t].middle));
    for (Index j = 0; j < terms; ++j) {
      products.at(j) += waves[j] * series[t];
      for (Index i = j; i < terms; ++i) equations.matrix()(i, j) += waves[i] * waves[j];
    }
  }
  const double of_mean = products[0] * products[0] / real(std::ssize(series));
  equations.factorise(1e-6 * real(std::ssize(series)));
  std::array<double, terms> coefficients = products;
  equations.solve(coefficients);
  return (linalg::dot(coefficients, products) - of_mean) / (linalg::dot(series, series) - of_mean + 1e-12);
}

/// Collective. The entry of mode 1 at the place, times the sign that it is to have. Points where it is zero
/// say nothing.
std::complex<double> signed_entry(const parallel::Communicator& comm, const dataset::Field& field,
                                  const SignRequest& request, const methods::Modes& modes, Journal& journal) {
  const std::vector<Index>& points = modes.parts[0].points;
  std::vector<Index> candidates;
  const auto entry_of = [&](linalg::ConstView block, Index row) {
    return std::complex(block(row, 0), modes.form.is_complex() ? block(row, 1) : 0);
  };
  comm.agree([&] {
    modes.projections.read({0, std::ssize(points)}, [&](Range rows, linalg::ConstView block) {
      for (Index i = 0; i < block.rows; ++i) {
        if (entry_of(block, i) != 0.0) candidates.push_back(points[rows.begin + i]);
      }
    });
  });
  const dataset::NearestPoint nearest = dataset::nearest_point(comm, field, candidates, request.site);
  if (nearest.point < 0)
    throw parallel::SharedError(
        input_error("{}: no point of mode 1 has a place, which <sign> needs.", field.subject()));
  if (nearest.kilometres > 1000) {
    journal.notice(
        "The sign of mode 1 is set at {}, since that is the used point nearest to {}, {:.0f} km away.",
        dataset::place_name(nearest.latitude, nearest.longitude), request.site.name, nearest.kilometres);
  }
  std::complex<double> entry;
  comm.agree([&] {
    const Index row = std::ranges::find(points, nearest.point) - points.begin();
    if (row < std::ssize(points))
      modes.projections.read({row, row + 1},
                             [&](Range /*rows*/, linalg::ConstView block) { entry = entry_of(block, 0); });
  });
  entry.real(comm.sum(entry.real()));
  entry.imag(comm.sum(entry.imag()));
  return request.is_positive ? entry : -entry;
}

}  // namespace

SamplingErrors::SamplingErrors(const transform::Sampling& sampling, double effective_samples,
                               std::span<const Index> window_starts)
    : follows_(sampling.samples().adjacency()), given_(effective_samples) {
  if (sampling.filter()) {
    filter_width_ = sampling.filter()->width();
    places_ = sampling.unfiltered_places();
  }
  if (window_starts.empty()) return;
  std::vector<bool> is_start(follows_.size());
  for (const Index start : window_starts) is_start[start] = true;
  keep_flagged(follows_, is_start);  // A piece's first window starts at its first sample.
  if (sampling.filter()) keep_flagged(places_, is_start);
}

Footprints SamplingErrors::footprints(const transform::Sampling& sampling) {
  if (!sampling.filter()) return {};
  return {{"autocorrelation", methods::autocorrelation_bytes(std::ssize(sampling.unfiltered().samples)), 0,
           phase::solving | phase::finishing}};
}

double SamplingErrors::samples_of(std::span<const double> series) const {
  if (series.size() == 2 * follows_.size()) {  // Each part of a complex series has half its variance.
    const Index length = std::ssize(series);
    const linalg::Dense parts = linalg::split_parts({series.data(), length, 1, length});
    return std::midpoint(samples_of(parts.col(0)), samples_of(parts.col(1)));
  }
  return given_ > 0          ? given_
         : series.empty()    ? real(std::ssize(follows_))
         : filter_width_ > 0 ? methods::effective_filtered_samples(series, places_, filter_width_)
                             : methods::effective_samples(series, follows_);
}

double SamplingErrors::samples_of(const solve::NextPair& next) const {
  return samples_of(next.vector.cols() == 0 ? std::span<const double>() : next.vector.col(0));
}

bool SamplingErrors::is_decided(const solve::Factors& factors, const solve::NextPair& next) const {
  const double last = std::pow(factors.singular_values.back(), 2);
  const double own_samples = samples_of(factors.right.col(factors.size() - 1));
  if (!next.is_known()) return false;
  // An inexact vector also leaves the next mode's autocorrelation in doubt.
  const double doubt = given_ > 0 ? 1 : 1 + std::min(100 * next.residual, 3.0);
  return methods::are_separated(last, own_samples, next.value, samples_of(next) * doubt) ==
         methods::are_separated(last, own_samples, next.value * (1 + next.residual),
                                samples_of(next) / doubt);
}

methods::Spectrum SamplingErrors::spectrum(const solve::Factors& factors, const solve::NextPair& next,
                                           std::span<const Index> pairs) const {
  const double degrees_of_freedom = real(std::ssize(follows_) - 1);
  methods::Spectrum spectrum{.residuals = factors.residuals};
  for (Index j = 0; j < factors.size(); ++j) {
    spectrum.eigenvalues.push_back(std::pow(factors.singular_values[j], 2) / degrees_of_freedom);
    spectrum.effective_samples.push_back(samples_of(factors.right.col(j)));
    spectrum.errors.push_back(methods::north_error(spectrum.eigenvalues[j], spectrum.effective_samples[j]));
  }
  bool is_clear_above = true;
  for (Index j = 0; j < factors.size(); ++j) {
    if (!pairs.empty() && pairs[j] == j + 2) continue;  // Its partner follows.
    const bool is_last = j + 1 == factors.size();
    const bool is_clear_below =
        (!is_last || next.is_known()) &&
        methods::are_separated(spectrum.eigenvalues[j], spectrum.effective_samples[j],
                               is_last ? next.value / degrees_of_freedom : spectrum.eigenvalues[j + 1],
                               is_last ? samples_of(next) : spectrum.effective_samples[j + 1]);
    spectrum.separated.resize(j + 1, std::exchange(is_clear_above, is_clear_below) && is_clear_below);
  }
  return spectrum;
}

bool note_annual_cycle(const Pipeline& pipeline, std::span<const double> series, Journal& journal,
                       std::string_view name) {
  constexpr double day = cf::seconds_per_day;
  const dataset::Timeline& timeline = pipeline.sampling().samples();
  if (!timeline.calendar || pipeline.terms().cycle.terms() > 0 || timeline.usual_step > 100 * day ||
      series.size() < 8)
    return false;
  const auto [first, last] = std::ranges::minmax(timeline.samples, {}, &dataset::Sample::middle);
  const double share = annual_share(timeline, series);
  if (last.middle - first.middle < 540 * day || share < 0.7) return false;
  journal.notice(
      "{} is the annual cycle, which is {:.0f}% of its series' variance. <anomaly {}> removes that.", name,
      100 * share, timeline.usual_step > 20 * day ? "monthly" : phrase("daily (or <anomaly monthly>)"));
  return true;
}

void choose_signs(const parallel::Communicator& comm, parallel::ThreadPool& pool, const Pipeline& pipeline,
                  const std::optional<SignRequest>& sign, std::span<const double> weights,
                  methods::Modes& modes, Journal& journal) {
  const auto points_of = [&](Index variable) { return std::span<const Index>(modes.parts[variable].points); };
  const std::vector<Index> labels =
      pipeline.size() > 1 ? joined_labels(pipeline, points_of) : std::vector<Index>();
  const std::span<const Index> points = pipeline.size() > 1 ? labels : points_of(0);
  const auto at_place = [&] {
    return signed_entry(comm, pipeline.fields()[0].field(), sign.value(), modes, journal);
  };
  if (modes.form.is_complex()) {
    std::vector<std::complex<double>> entries = methods::peak_entries(comm, pool, points, weights, modes);
    if (sign) entries[0] = at_place();
    return comm.agree([&] { methods::make_positive(pool, entries, modes); });
  }
  std::vector<bool> flips =
      methods::modes_to_flip(comm, pool, points, weights, modes.projections, modes.form.copies);
  if (sign) flips[0] = at_place().real() < 0;
  comm.agree([&] { modes.flip(pool, flips); });
}

}  // namespace eofkit::analysis
