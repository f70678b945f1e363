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
  return real(2 * most_places * per_place + (WholeMemory::group + 4) * bytes_of<double> * pairing.samples()) +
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
  for (Index first = 0; first < links.rows() && needs_series; first += WholeMemory::group) {
    const Range rows = intersect({first, first + WholeMemory::group}, {0, links.rows()});
    revise(sheet, std::span(places).subspan(first, rows.size()), worker, links.view().row_block(rows));
  }
  maps.append(places, links);
}

void SheetLinks::revise(const Sheet& sheet, std::span<const Index> places, int worker, linalg::View links) {
  namespace link = methods::link;
  linalg::Dense values(pairing_.samples(), links.rows);
  std::vector<methods::SeriesMoments> moments;
  for (Index i = 0; i < links.rows; ++i) {
    sheet.copy_series(places[i], values.col(i));
    moments.push_back(methods::centre(values.col(i), pairing_.follows));
  }
  const linalg::Dense sums =
      memory_ ? memory_->sums_over_lags(values, workspaces_.at(worker)) : linalg::Dense();

  const Index maps = pairing_.maps();
  const auto revise_link = [&](Index i, Index map) {
    methods::Link found = {links(i, link::slope * maps + map), links(i, link::correlation * maps + map), NAN,
                           NAN};
    Index pairs = weights_.pairs(map);
    if (moments[i].count < pairing_.samples())
      std::tie(found, pairs) = methods::link_over_valid_pairs(
          partners_.at(map), {values.col(i).begin(), values.col(i).end()}, pairing_.follows);
    if (!std::isnan(found[link::correlation])) {
      const double continuity = real(moments[i].neighbours) / real(moments[i].count) / neighbour_share_;
      const double effective =
          memory_ ? WholeMemory::effective_samples(sums(i, map), pairs)
                  : methods::allow_for_gaps(found[link::effective_samples], pairs, continuity);
      found = methods::test_correlation(found[link::slope], found[link::correlation], pairs, effective);
    }
    for (Index result = 0; result < link::count; ++result) links(i, result * maps + map) = found[result];
  };
  for (Index i = 0; i < links.rows; ++i) {
    for (Index map = 0; map < maps && (memory_ || moments[i].count < pairing_.samples()); ++map)
      revise_link(i, map);
  }
}

}  // namespace eofkit::analysis
