#include "analysis/regression/sheet_links.hpp"

#include <cmath>

#include "methods/regression/running_sums.hpp"

namespace eofkit::analysis {
namespace {

using methods::WholeMemory;

methods::PaddedSteps padded_steps_of(const transform::Sampling& sampling) {
  std::vector<Index> members;
  for (const dataset::Sample& sample : sampling.samples().samples) members.push_back(sample.member);
  return {sampling.unfiltered_places(), members};
}

/// Of the valid values of a series with gaps, and NaN for any other.
double mean_between_gaps(std::span<const double> values) {
  const auto is_gap = [](double value) { return std::isnan(value); };
  const Index gaps = std::ranges::count_if(values, is_gap);
  if (gaps == 0 || gaps == std::ssize(values)) return NAN;
  const double origin = *std::ranges::find_if_not(values, is_gap);
  double sum = 0;
  for (const double value : values) sum += is_gap(value) ? 0 : value - origin;
  return origin + sum / real(std::ssize(values) - gaps);
}

}  // namespace

SheetLinks::SheetLinks(const methods::Pairing& pairing, const Pipeline& pipeline, int threads)
    : pairing_(pairing),
      samples_(offsets_of({0, pairing.samples()})),
      weights_(pairing, methods::LinearRemoval(pairing.samples())),
      neighbour_share_(real(std::count(pairing.follows.begin() + 1, pairing.follows.end(), true)) /
                       real(pairing.samples())),
      workspaces_(threads) {
  for (Index map = 0; map < pairing.maps() && pipeline.preparation().gaps == Gaps::keep; ++map)
    partners_.push_back(pairing.partners(map));
  if (pipeline.preparation().filter) memory_.emplace(pairing, padded_steps_of(pipeline.sampling()));
}

double SheetLinks::bytes(const methods::Pairing& pairing, const Pipeline& pipeline) {
  const spec::Preparation& steps = pipeline.preparation();
  const Index columns =
      methods::SumWeights::count_for(pairing, 0) + 8 + (steps.gaps == Gaps::keep ? pairing.maps() : 0);
  return real(bytes_of<double> * pairing.samples() * columns) +
         (steps.filter ? WholeMemory::bytes(padded_steps_of(pipeline.sampling()), pairing.maps()) : 0);
}

double SheetLinks::thread_bytes(const methods::Pairing& pairing, const Pipeline& pipeline) {
  const Index per_place = methods::RunningSums::bytes_per_point(methods::SumWeights::count_for(pairing, 0)) +
                          methods::LinkMaps::bytes_per_point(pairing.maps());
  return real(2 * most_places * per_place + 4 * bytes_of<double> * pairing.samples()) +
         (pipeline.preparation().filter ? WholeMemory::workspace_bytes(padded_steps_of(pipeline.sampling()))
                                        : 0);
}

void SheetLinks::append(const Sheet& sheet, Range run, int worker, methods::LinkMaps& maps) {
  std::vector<Index> points;
  std::vector<Index> places;
  std::vector<double> values(samples_.size());
  std::vector<double> means(run.size(), NAN);
  for (Index place = run.begin; place < run.end; ++place) {
    if (!sheet.has_value(place)) continue;
    places.push_back(place);
    points.push_back(place - run.begin);
    sheet.copy_series(place, values);
    means[points.back()] = mean_between_gaps(values);
  }
  if (places.empty()) return;
  const linalg::Dense sums = sums_with_gaps_filled(sheet, run, means);
  linalg::Dense links(std::ssize(points), methods::link::count * pairing_.maps());
  require(weights_.find_links(sums, points, links), "sums that only centring changes");
  for (Index i = 0; i < links.rows(); ++i) {
    if (!memory_ && std::isnan(means[points[i]])) continue;
    sheet.copy_series(places[i], values);
    revise(values, worker, links.view().row_block({i, i + 1}));
  }
  maps.append(places, links);
}

linalg::Dense SheetLinks::sums_with_gaps_filled(const Sheet& sheet, Range run,
                                                std::span<const double> means) const {
  methods::RunningSums running(weights_, run.size(), {0, pairing_.samples()});
  std::vector<double> filled(run.size());
  sheet.read(run, samples_, [&](Index sample, Index /*first*/, std::span<const double> values) {
    std::ranges::transform(values, means, filled.begin(),
                           [](double value, double mean) { return std::isnan(value) ? mean : value; });
    running.add(sample, 0, filled);
  });
  return std::move(running).take();
}

void SheetLinks::revise(std::vector<double> values, int worker, linalg::View links) {
  namespace link = methods::link;
  const Index maps = pairing_.maps();
  const methods::SeriesMoments point = methods::centre(values, pairing_.follows);
  const bool leaves_out_gaps = !partners_.empty() && point.count < pairing_.samples();
  const double continuity = real(point.neighbours) / real(point.count) / neighbour_share_;
  std::unique_ptr<WholeMemory::Workspace>& workspace = workspaces_.at(worker);
  if (memory_ && !workspace) workspace = std::make_unique<WholeMemory::Workspace>(*memory_);
  if (memory_) memory_->take_spectrum(values, *workspace);

  for (Index map = 0; map < maps; ++map) {
    methods::Link found;
    for (Index result = 0; result < link::count; ++result) found[result] = links(0, result * maps + map);
    Index pairs = weights_.pairs(map);
    if (leaves_out_gaps)
      std::tie(found, pairs) = methods::link_over_valid_pairs(partners_[map], values, pairing_.follows);
    if (!std::isnan(found[link::correlation])) {
      const double effective = memory_ ? memory_->effective_samples(*workspace, map, pairs)
                                       : methods::allow_for_gaps(found[link::effective_samples], pairs,
                                                                 continuity, !leaves_out_gaps);
      found = methods::test_correlation(found[link::slope], found[link::correlation], pairs, effective);
    }
    for (Index result = 0; result < link::count; ++result) links(0, result * maps + map) = found[result];
  }
}

}  // namespace eofkit::analysis
