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
  for (Index place = run.begin; place < run.end; ++place) {
    if (!sheet.has_value(place)) continue;
    places.push_back(place);
    points.push_back(place - run.begin);
  }
  if (places.empty()) return;
  methods::RunningSums running(weights_, run.size(), {0, pairing_.samples()});
  sheet.read(run, samples_,
             [&](Index sample, Index first, auto values) { running.add(sample, first, values); });
  const bool needs_series = memory_ || running.has_gaps();
  const linalg::Dense sums = std::move(running).take();
  linalg::Dense links(std::ssize(points), methods::link::count * pairing_.maps());
  require(weights_.find_links(sums, points, links), "sums that only centring changes");
  for (Index i = 0; i < links.rows() && needs_series; ++i) {
    std::vector<double> values(samples_.size());
    sheet.copy_series(places[i], values);
    revise(std::move(values), worker, links.view().row_block({i, i + 1}));
  }
  maps.append(places, links);
}

void SheetLinks::revise(std::vector<double> values, int worker, linalg::View links) {
  namespace link = methods::link;
  const Index maps = pairing_.maps();
  const methods::SeriesMoments point = methods::centre(values, pairing_.follows);
  const bool has_gaps = point.count < pairing_.samples();
  if (!has_gaps && !memory_) return;
  const double continuity = real(point.neighbours) / real(point.count) / neighbour_share_;
  std::unique_ptr<WholeMemory::Workspace>& workspace = workspaces_.at(worker);
  if (memory_ && !workspace) workspace = std::make_unique<WholeMemory::Workspace>(*memory_);
  if (memory_) memory_->take_spectrum(values, *workspace);

  for (Index map = 0; map < maps; ++map) {
    methods::Link found;
    for (Index result = 0; result < link::count; ++result) found[result] = links(0, result * maps + map);
    Index pairs = weights_.pairs(map);
    if (has_gaps)
      std::tie(found, pairs) = methods::link_over_valid_pairs(partners_.at(map), values, pairing_.follows);
    if (!std::isnan(found[link::correlation])) {
      const double effective =
          memory_ ? memory_->effective_samples(*workspace, map, pairs)
                  : methods::allow_for_gaps(found[link::effective_samples], pairs, continuity);
      found = methods::test_correlation(found[link::slope], found[link::correlation], pairs, effective);
    }
    for (Index result = 0; result < link::count; ++result) links(0, result * maps + map) = found[result];
  }
}

}  // namespace eofkit::analysis
