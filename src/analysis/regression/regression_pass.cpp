#include "analysis/regression/regression_pass.hpp"

#include "analysis/explain.hpp"
#include "analysis/prepared/sheet_pass.hpp"
#include "analysis/regression/sheet_links.hpp"
#include "analysis/regression/streamed_links.hpp"
#include "methods/regression/false_discovery.hpp"
#include "parallel/resources.hpp"

namespace eofkit::analysis {
namespace {

using methods::LinkMaps;
using methods::Pairing;

/// The maps that are held. It may grow last.
Footprint maps_footprint(const PreparedField& field, const Pairing& pairing) {
  const Index points = field.source(0).points();
  const Index own = std::min(points, 2 * ceil_div(points, field.context().comm().size()) + 64 * kibibyte);
  return {"maps", 0, real(own * LinkMaps::held_bytes_per_point(pairing.maps())), phase::always, 0.5};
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
  parts.push_back({"weights", SheetLinks::bytes(pairing, field.pipeline()), 0, phase::finishing});
  return {.thread_bytes = SheetLinks::thread_bytes(pairing, field.pipeline()),
          .parts = with_results(std::move(parts), field, pairing)};
}

std::unique_ptr<LinkMaps> regress_sheets(PreparedField& field, const Pairing& pairing, Footprints parts) {
  const parallel::Communicator& comm = field.context().comm();
  constexpr Index places_per_task = SheetLinks::most_places;
  SheetPass pass(field, 0, use_for_links(field, pairing, std::move(parts)));
  std::optional<SheetLinks> links;
  std::unique_ptr<LinkMaps> maps;
  pass.run({}, [&](const Sheet& sheet, int threads) {
    comm.agree([&] {
      if (maps) return;
      links.emplace(pairing, field.pipeline(), field.context().machine().threads());
      maps = empty_maps(field, pairing, pass.memory());
    });
    const auto regress_run = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      const Index first = sheet.places().begin + task * places_per_task;
      links.value().append(sheet, intersect({first, first + places_per_task}, sheet.places()), worker, *maps);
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
