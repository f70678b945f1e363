#include "analysis/regression/regression_pass.hpp"

#include <cmath>

#include "analysis/explain.hpp"
#include "analysis/prepared/sheet_pass.hpp"
#include "analysis/regression/streamed_links.hpp"
#include "methods/regression/false_discovery.hpp"
#include "methods/regression/running_sums.hpp"
#include "parallel/resources.hpp"

namespace eofkit::analysis {
namespace {

using methods::LinkMaps;
using methods::Pairing;

/// Of a task on whole series, which `Sheet::read` gives sample by sample.
constexpr Index places_per_task = Sheet::strip_places;

/// The maps that are held. It may grow last.
Footprint maps_footprint(const PreparedField& field, const Pairing& pairing) {
  const Index points = field.source(0).points();
  const Index own = std::min(points, 2 * ceil_div(points, field.context().comm().size()) + 64 * kibibyte);
  return {"maps", 0, real(own * LinkMaps::bytes_per_point(pairing.maps())), phase::always, 0.5};
}

/// Adds what either way holds.
Footprints with_results(Footprints parts, const PreparedField& field, const Pairing& pairing) {
  const Index ranks = field.context().comm().size();
  const Index points = field.source(0).points();
  // Each point's place, with the order that sorts those.
  parts.push_back({"places", 32 * real(ceil_div(points, ranks))});
  parts.push_back({"tests and output",
                   results::writing_bytes(pairing.samples(), pairing.series.cols(), ranks) +
                       methods::discovery_bytes(pairing.maps(), points),
                   0, phase::writing});
  parts.push_back(maps_footprint(field, pairing));
  return parts;
}

std::unique_ptr<LinkMaps> empty_maps(const PreparedField& field, const Pairing& pairing,
                                     const runtime::MemoryPlan& memory) {
  return std::make_unique<LinkMaps>(pairing.maps(), field.source(0).points(),
                                    memory.bytes(maps_footprint(field, pairing)),
                                    field.context().machine().scratch());
}

runtime::MemoryPlan plan_stream(const StreamedLinks& stream, const PreparedField& field,
                                const Pairing& pairing, const Footprints& parts) {
  Footprints all = stream.footprints();
  append(all, parts);
  return {real(field.context().machine().spare()), with_results(std::move(all), field, pairing)};
}

SheetUse use_for_links(const PreparedField& field, const Pairing& pairing, Footprints parts) {
  const Index sums = methods::SumWeights::count_for(pairing, 0);
  const bool keeps_gaps = field.pipeline().preparation().gaps == Gaps::keep;
  const Index columns = sums + 8 + (keeps_gaps ? pairing.maps() : 0);
  parts.push_back({"weights", real(bytes_of<double> * pairing.samples() * columns), 0, phase::finishing});
  return {.thread_bytes = real(2 * places_per_task * methods::RunningSums::bytes_per_point(sums) +
                               4 * bytes_of<double> * pairing.samples()) +
                          appending_bytes(pairing.maps()),
          .parts = with_results(std::move(parts), field, pairing)};
}

/// What the tasks on whole series share.
class SheetLinks {
 public:
  SheetLinks(const Pairing& pairing, bool keeps_gaps)
      : pairing_(pairing),
        samples_(offsets_of({0, pairing.samples()})),
        weights_(pairing, methods::LinearRemoval(pairing.samples())) {
    for (Index map = 0; map < pairing.maps() && keeps_gaps; ++map) partners_.push_back(pairing.partners(map));
  }

  void append(const Sheet& sheet, Range run, LinkMaps& maps) const {
    const std::vector<Index> places = offsets_of(run);
    if (std::ranges::none_of(places, [&](Index place) { return sheet.has_value(place); })) return;
    methods::RunningSums running(weights_, run.size(), {0, pairing_.samples()});
    sheet.read(run, samples_,
               [&](Index sample, Index first, auto values) { running.add(sample, first, values); });
    const linalg::Dense sums = std::move(running).take();
    require(append_links(weights_, sums, places, maps), "sums that only centring changes");
    for (const Index place : places) {
      if (sheet.has_value(place) && std::isnan(sums(place - run.begin, 0)))
        append_with_gaps(sheet, place, maps);
    }
  }

 private:
  void append_with_gaps(const Sheet& sheet, Index place, LinkMaps& maps) const {
    std::vector<double> values(samples_.size());
    sheet.read({place, place + 1}, samples_, [&](Index sample, Index, auto one) { values[sample] = one[0]; });
    linalg::Dense links(1, methods::link::count * pairing_.maps());
    for (Index map = 0; map < pairing_.maps(); ++map) {
      const methods::Link link = methods::link_over_valid_pairs(partners_.at(map), values, pairing_.follows);
      for (Index result = 0; result < methods::link::count; ++result)
        links(0, result * pairing_.maps() + map) = link[result];
    }
    maps.append(std::array{place}, links);
  }

  const Pairing& pairing_;
  std::vector<Index> samples_;
  methods::SumWeights weights_;
  std::vector<std::vector<double>> partners_;  ///< Of each map, if gaps are kept.
};

std::unique_ptr<LinkMaps> regress_sheets(PreparedField& field, const Pairing& pairing, Footprints parts) {
  const parallel::Communicator& comm = field.context().comm();
  SheetPass pass(field, 0, use_for_links(field, pairing, std::move(parts)));
  std::optional<SheetLinks> links;
  std::unique_ptr<LinkMaps> maps;
  pass.run({}, [&](const Sheet& sheet, int threads) {
    comm.agree([&] {
      if (maps) return;
      links.emplace(pairing, field.pipeline().preparation().gaps == Gaps::keep);
      maps = empty_maps(field, pairing, pass.memory());
    });
    const auto regress_run = [&](Index task, int /*worker*/, parallel::Mailbox& /*unused*/) {
      const Index first = sheet.places().begin + task * places_per_task;
      links.value().append(sheet, intersect({first, first + places_per_task}, sheet.places()), *maps);
    };
    parallel::run_tasks(comm, field.context().machine().pool(),
                        {ceil_div(sheet.places().size(), places_per_task), threads, "", regress_run},
                        Journal());
  });
  return maps;
}

}  // namespace

FieldLinks regress_field(PreparedField& field, const Pairing& pairing, Footprints parts) {
  if (const std::unique_ptr<StreamedLinks> stream = StreamedLinks::if_suited(field, pairing)) {
    const runtime::MemoryPlan memory = plan_stream(*stream, field, pairing, parts);
    field.context().machine().require_memory(memory.least(), static_cast<Index>(memory.spare()));
    std::unique_ptr<LinkMaps> maps;
    const auto restart = [&]() -> LinkMaps& {
      maps.reset();
      maps = empty_maps(field, pairing, memory);
      return *maps;
    };
    if (stream->run(memory, restart)) return {std::move(maps), true};
    field.context().journal().info(
        "The field has gaps, or points that hardly vary, so it is read as whole series.");
  }
  parallel::release_free_memory();
  return {regress_sheets(field, pairing, std::move(parts)), false};
}

std::string explain_regression(PreparedField& field, const Pairing& pairing, Footprints parts) {
  if (const std::unique_ptr<StreamedLinks> stream = StreamedLinks::if_suited(field, pairing))
    return "It streams once, unless it has gaps.\n" +
           explain_query(field.context().machine(), field.source(0),
                         plan_stream(*stream, field, pairing, parts));
  return "It is read as whole series.\n" +
         SheetPass(field, 0, use_for_links(field, pairing, std::move(parts))).explain();
}

}  // namespace eofkit::analysis
