// A task fills one slab of the output and writes it. From a survey, a slab is made of whole chunks of the
// source, and from a sheet, of some samples of one block.

#include "analysis/prepared/field_writer.hpp"

#include "analysis/explain.hpp"
#include "analysis/prepared/sheet_pass.hpp"
#include "load/plan/rechunking.hpp"

namespace eofkit::analysis {
namespace {

using results::FieldArray;
using results::FieldSlab;

// In values.
constexpr Index usual_slab = 256 * kibibyte;  ///< It stays in cache.
constexpr Index largest_slab = 8 * mebibyte;
constexpr Index efficient_run = 4 * kibibyte;

double slab_bytes(const FieldArray& array, Index values) {
  return real(values) *
         real(array.variable.chunks.empty() ? 8 + size_of(array.variable.type) : FieldSlab::bytes_per_value);
}

/// A slab of whole chunks of the source, as long as can be in the dimensions that are stored last.
Shape slab_of_chunks(const load::Survey& survey, const FieldArray& array, Index values) {
  const Index steps = survey.cropping().grain_steps();
  const Shape unit = with(with(survey.cropping().grain(), 0, steps), 0, ceil_div(steps, array.shape[1]));
  return array.unstored(BlockGrid::of_size(array.variable.shape, array.stored(unit), values).block());
}

Shape slab_of_series(const FieldArray& array, const Shape& block) {
  const Shape samples =
      BlockGrid::of_size({array.shape[0], array.shape[1]}, 2 * usual_slab / volume(block)).block();
  return with(with(block, 0, samples[1]), 0, samples[0]);
}

/// Unless they are the output's chunks, slabs end where the source's do, wherever the selection starts.
Cuts cut_into_slabs(const load::Survey& survey, const load::ColumnSource& source, const FieldArray& array,
                    const Shape& slab) {
  std::vector<std::vector<Range>> pieces(slab.size());
  if (array.variable.chunks.empty()) {
    std::vector<Index> columns = offsets_of({0, survey.samples()});
    for (Index& column : columns) column = source.first_column_of(column);
    const std::vector<std::vector<Range>> chunks = survey.cropping().chunks(columns);
    const Index time = source.layout().sample_axis;
    pieces = with(with(without(chunks, time), 0, {}), 0,
                  array.shape[1] == 1 ? chunks[time] : std::vector<Range>());
  }
  std::vector<std::vector<Range>> ranges;
  for (std::size_t d = 0; d < slab.size(); ++d)
    ranges.push_back(plan::joined_chunks(pieces[d], array.shape[d], slab[d]));
  return Cuts(std::move(ranges));
}

/// Collective. Writers take stretches of time, so that each file is opened by few.
void copy_slabs(load::Survey& survey, const FieldArray& array, const Cuts& slabs, const SlabSink& sink) {
  const std::vector<Index>& writers = sink.writers;
  const auto own = std::ranges::find(writers, survey.comm().rank());
  const Range share =
      own == writers.end() ? Range() : even_share(slabs.count(), std::ssize(writers), own - writers.begin());
  // Calls `visit(block, stretches)` while that returns true.
  const auto for_each_block = [&](const Box& box, const auto& visit) {
    const std::vector<Range> stretches = survey.stretches(array.samples_in(box));
    const Cuts blocks = survey.cropping().blocks(results::block_of(box));
    for (Index block = 0; block < blocks.count(); ++block) {
      if (!visit(blocks.box(block), stretches)) return false;
    }
    return true;
  };
  load::ReadAhead ahead(share.size(), [&](Index task, int worker) {
    return for_each_block(
        slabs.box(share.begin + task), [&](const Box& block, std::span<const Range> stretches) {
          return std::ranges::all_of(stretches,
                                     [&](Range stretch) { return survey.expect(worker, block, stretch); });
        });
  });
  std::vector<FieldSlab> of_threads(survey.threads(), FieldSlab(array));
  const auto copy = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
    ahead.reach(task, worker);
    FieldSlab& slab = of_threads[worker];
    slab.start(slabs.box(share.begin + task));
    for_each_block(slab.box(), [&](const Box& block, std::span<const Range> stretches) {
      slab.aim_at(block);
      for (const Range stretch : stretches)
        survey.read(worker, block, stretch, std::bind_front(&FieldSlab::put, &slab));
      return true;
    });
    sink.write(slab);
  };
  survey.run({.count = share.size(), .activity = "writing", .run = copy});
}

}  // namespace

FieldWriter::FieldWriter(PreparedField& field, Index variable, FieldArray& array, bool is_store)
    : field_(field), variable_(variable), array_(array), is_store_(is_store) {
  if (!is_store) return;
  runtime::RunContext& context = field.context();
  array.variable.filtered = true;
  array.variable.chunks = array.stored(
      streams() ? slab_of_chunks(load::Survey(context.comm(), context.machine().pool(),
                                              field.source(variable), context.journal()),
                                 array, std::clamp(volume(array.shape) / 32, usual_slab / 8, 2 * usual_slab))
                : slab_of_series(array, fixed_blocks({array.shape.begin() + 2, array.shape.end()},
                                                     std::ssize(array.entry_of_sample))
                                            .block()));
}

std::string FieldWriter::explain() { return streams() ? write_maps(nullptr).value() : write_sheets(nullptr); }

void FieldWriter::write(const SlabSink& sink) {
  if (!streams() || !write_maps(&sink)) write_sheets(&sink);
  parallel::release_free_memory();
}

std::optional<std::string> FieldWriter::write_maps(const SlabSink* sink) {
  runtime::RunContext& context = field_.context();
  runtime::Machine& machine = context.machine();
  const load::ColumnSource& source = field_.source(variable_);
  load::Survey survey(context.comm(), machine.pool(), source, context.journal());
  const Index cores = Index{machine.threads()} * context.comm().size();
  const Index each = volume(array_.shape) / (4 * cores);
  Shape slab = is_store_ ? array_.unstored(array_.variable.chunks)
                         : slab_of_chunks(survey, array_, std::min(each, usual_slab));
  // Chunks that are long in time make short runs in the output, unless a slab has many side by side.
  Index wanted = volume(slab);
  while (!is_store_ && 2 * wanted <= std::min(each, largest_slab) &&
         run_length(whole(array_.variable.shape),
                    whole(array_.stored(slab_of_chunks(survey, array_, wanted)))) < efficient_run)
    wanted *= 2;
  const Footprint readers = survey.readers(
      machine.threads(), slab_bytes(array_, volume(slab)) + 8 * real(volume(survey.blocks().largest())));
  const Footprint wider = {"wider slabs", 0, machine.threads() * slab_bytes(array_, wanted - volume(slab))};
  Footprints parts = {survey.open_files(), readers, wider};
  if (sink != nullptr) append(parts, sink->parts);
  const runtime::MemoryPlan memory = context.plan_memory(std::move(parts));
  if (sink == nullptr) return explain_query(machine, source, memory);

  if (const auto more =
          static_cast<Index>(memory.bytes(wider) / memory.units(readers) / slab_bytes(array_, 1));
      more > 0)
    slab = slab_of_chunks(survey, array_, std::min(wanted, volume(slab) + more));
  const Cuts slabs = cut_into_slabs(survey, source, array_, slab);
  survey.open(memory.units(readers));
  if (!field_.read(survey, [&] { copy_slabs(survey, array_, slabs, *sink); })) return std::nullopt;
  if (!field_.finish(survey)) field_.refuse_empty(variable_);
  context.journal().end_phase("read");
  return "";
}

std::string FieldWriter::write_sheets(const SlabSink* sink) {
  runtime::RunContext& context = field_.context();
  const double thread_bytes =
      slab_bytes(array_, std::min(2 * usual_slab, volume(array_.shape))) + 8 * real(largest_sheet_block);
  SheetPass pass(field_, variable_,
                 {.thread_bytes = thread_bytes,
                  .parts = sink == nullptr ? Footprints() : sink->parts,
                  .has_fixed_blocks = is_store_});
  if (sink == nullptr) return pass.explain();
  std::vector<FieldSlab> of_threads(context.machine().threads(), FieldSlab(array_));
  pass.run(sink->writers, [&](const Sheet& sheet, int threads) {
    const Shape shape = slab_of_series(array_, sheet.blocks().block());
    const BlockGrid samples({array_.shape[0], array_.shape[1]}, {shape[0], shape[1]});
    const auto write_slab = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      const Index block = sheet.own_blocks().begin + task / samples.count();
      Box box = samples.box(task % samples.count());
      append(box, sheet.blocks().box(block));
      FieldSlab& slab = of_threads[worker];
      slab.start(box);
      slab.aim_at(results::block_of(box));
      sheet.read(sheet.places_of({block, block + 1}), array_.samples_in(box),
                 std::bind_front(&FieldSlab::put, &slab));
      sink->write(slab);
    };
    parallel::run_tasks(context.comm(), context.machine().pool(),
                        {sheet.own_blocks().size() * samples.count(), threads, "", write_slab}, Journal());
  });
  context.journal().end_phase("write");
  return "";
}

}  // namespace eofkit::analysis
