#include "analysis/samples/sample_plan.hpp"

#include <sys/resource.h>

#include "analysis/prepared/field_writer.hpp"
#include "analysis/samples/file_samples.hpp"
#include "analysis/samples/sample_store.hpp"
#include "core/text.hpp"

namespace eofkit::analysis {
namespace {

using results::FieldArray;

constexpr double small_record_bytes = 2.0 * mebibyte;  ///< It is always held.
constexpr double efficient_read_bytes = 16.0 * mebibyte;
constexpr double bytes_worth_an_open = 2.0 * mebibyte;
constexpr double pass_bytes = 64.0 * mebibyte;         ///< What a pass should have besides its rows.
constexpr double least_own_bytes = 1024.0 * mebibyte;  ///< However many share a machine.

Index places_of(const FieldArray& array) { return volume(array.shape) / (array.shape[0] * array.shape[1]); }
double sample_bytes(const FieldArray& array) { return real(places_of(array) * size_of(array.variable.type)); }
double record_bytes(const FieldArray& array) {
  return sample_bytes(array) * real(array.shape[0] * array.shape[1]);
}

/// The caller may have several passes under way, and files of its own.
Index spare_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<Index>(std::min<rlim_t>(limit.rlim_cur / 8, 1024));
}

class SamplePlanner {
 public:
  SamplePlanner(PreparedField& field, std::span<const FieldArray> arrays, SampleUse use)
      : field_(field), machine_(field.context().machine()), arrays_(arrays), is_alone_(use.sharers == 1) {
    for (const FieldArray& array : arrays) sample_bytes_ += sample_bytes(array);
    batch_ = std::min(use.batch, std::ssize(arrays[0].entry_of_sample));
    const double batch_bytes = real(batch_) * sample_bytes_;
    // The caller holds one batch until it has the next, and a third is read ahead.
    batches_ = {"batches", 2 * batch_bytes, 3 * std::max(batch_bytes, efficient_read_bytes)};
    const Index spare = machine_.spare();
    machine_.require_memory(batches_.least, spare);
    if (field.context().run().budget.memory != 0) return;
    // The model takes half.
    const double own = std::max(real(spare) / real(2 * use.sharers), least_own_bytes + batches_.useful);
    of_others_.least = std::max(0.0, real(spare) - own);
  }

  SampleSources plan() {
    SampleSources sources;
    for (Index variable = 0; variable < field_.size(); ++variable) {
      std::unique_ptr<SampleSource> files = in_files(variable);
      sources.of_variables.push_back(files ? std::move(files) : stored(variable));
      parallel::release_free_memory();
    }
    const Footprint readers = Footprint::per_thread("readers", thread_bytes_, machine_.threads());
    const runtime::MemoryPlan memory =
        machine_.plan_memory({of_others_, {"open files", open_bytes_}, readers, batches_});
    sources.threads = memory.units(readers);
    sources.samples_held =
        std::max(2 * batch_, static_cast<Index>(memory.bytes(batches_) / sample_bytes_ + 1e-6));
    return sources;
  }

 private:
  /// What is left for one more variable.
  [[nodiscard]] double room() const {
    return real(machine_.spare()) - of_others_.least - 1.5 * batches_.least - open_bytes_ -
           thread_bytes_ * machine_.threads();
  }

  /// With room for the rows that it is made from.
  [[nodiscard]] bool fits_in_memory(const FieldArray& array) const {
    const double bytes = record_bytes(array);
    return bytes <= small_record_bytes || (field_.is_of_maps() ? 1 : 2) * bytes + pass_bytes <= room();
  }

  /// Null if a store serves better.
  std::unique_ptr<SampleSource> in_files(Index variable) {
    const FieldArray& array = arrays_[variable];
    const load::ColumnSource& source = field_.source(variable);
    if (record_bytes(array) <= small_record_bytes || !FileSamples::can_read(source)) return nullptr;
    const std::vector<dataset::SourceFile>& files = source.source().files;
    const bool needs_fits = !field_.is_of_maps();
    if (needs_fits) {
      if (!PointFits::suit(field_) || PointFits::bytes(field_, places_of(array)) > room() / 2) return nullptr;
      // The pass for the fits decodes all, and keeping that costs less than decoding it again.
      // Rows that overflow need scratch too, and several shards would each write all to read a part.
      if (files[0].filtered &&
          (fits_in_memory(array) || (is_alone_ && machine_.has_scratch_room(2 * record_bytes(array)))))
        return nullptr;
    }

    const double file_bytes = load::open_files_bytes(1);
    const Index affordable =
        std::min(spare_descriptors() / field_.size(), static_cast<Index>(room() / 2 / file_bytes));
    const Index most_open = std::clamp<Index>(affordable, 1, std::ssize(files));
    const bool opens_cost_little = most_open == std::ssize(files) ||
                                   sample_bytes(array) >= bytes_worth_an_open ||
                                   source.columns() <= 2 * std::ssize(files);
    if (!opens_cost_little && (fits_in_memory(array) || machine_.has_scratch_room(record_bytes(array))))
      return nullptr;
    auto samples = std::make_unique<FileSamples>(source.source(), array, most_open);
    if (!samples->has_samples_apart()) return nullptr;
    if (needs_fits) {
      std::optional<PointFits> fits = PointFits::fit(field_, variable, places_of(array), {of_others_});
      if (!fits) return nullptr;
      samples->prepare_with(std::move(*fits));
    }
    open_bytes_ += real(most_open) * file_bytes;
    thread_bytes_ += samples->thread_bytes();
    field_.context().journal().info("The samples of {} are read from its files in each epoch.",
                                    array.variable.name);
    return samples;
  }

  std::unique_ptr<SampleSource> stored(Index variable) {
    FieldArray array = arrays_[variable];
    array.axes = offsets_of({0, std::ssize(array.shape)});
    array.variable.shape = array.shape;
    const double bytes = record_bytes(array);
    const bool is_held = fits_in_memory(array);
    if (!is_held) machine_.require_scratch(bytes);
    field_.context().journal().info("The samples of {} are prepared once, into {} of {}.",
                                    array.variable.name, byte_size(bytes), is_held ? "memory" : "scratch");
    auto store = std::make_unique<SampleStore>(array, is_held ? "" : machine_.scratch());
    SlabSink sink = {{0}, std::bind_front(&SampleStore::write, store.get())};
    sink.parts.push_back(of_others_);
    sink.parts.push_back({"samples", is_held ? bytes : 0});
    FieldWriter(field_, variable, array, false).write(sink);
    return store;
  }

  PreparedField& field_;
  runtime::Machine& machine_;
  std::span<const FieldArray> arrays_;
  bool is_alone_;
  double sample_bytes_ = 0;  ///< Of all variables.
  Index batch_;
  Footprint batches_;
  Footprint of_others_ = {"other processes"};
  double open_bytes_ = 0;  ///< What the readers of the variables so far will hold, and that for each thread.
  double thread_bytes_ = 64.0 * kibibyte;
};

}  // namespace

SampleSources plan_samples(PreparedField& field, std::span<const FieldArray> arrays, SampleUse use) {
  require(field.context().comm().size() == 1, "a communicator of one rank");
  return SamplePlanner(field, arrays, use).plan();
}

}  // namespace eofkit::analysis
