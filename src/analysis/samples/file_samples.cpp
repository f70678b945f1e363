#include "analysis/samples/file_samples.hpp"

#include <atomic>

#include "core/url.hpp"
#include "core/vectorised.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/stamp.hpp"
#include "io/memory_file.hpp"
#include "io/stores/references.hpp"

namespace eofkit::analysis {
namespace {

constexpr Index line_values = 1024;  ///< They stay in the first-level cache.

template <class Value>
EOFKIT_VECTORISED void copy_narrowed(std::span<const double> from, Value* to) {
#pragma omp simd
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = static_cast<Value>(from[i]);
}

template <class Value>
EOFKIT_VECTORISED void copy_unpacked(const Value* stored, cf::Packing packing, std::span<Value> values) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Value>(packing.unpack(stored[i]));
}

void require_stamp(const std::string& path, std::uint64_t stamp, std::uint64_t first_stamp) {
  if (stamp == first_stamp) return;
  throw input_error("{}: it {} while it was being read. Start again when nothing is writing to it.", path,
                    stamp == 0 ? "vanished" : "changed");
}

}  // namespace

template <class Value>
class FileSamples::Reader final : public SampleReader {
 public:
  explicit Reader(const FileSamples& samples)
      : samples_(samples), open_(samples.selected_), is_read_(samples.column_of_sample_.size()) {
    open_.keep_open(samples.most_open_);
  }

  /// A task is one block of one sample. Those of a file come together, so that it is opened once at most.
  void read(parallel::ThreadPool& pool, std::span<const Index> entries, std::byte* values) override {
    while (std::ssize(workers_) < pool.size()) workers_.emplace_back(open_);
    std::vector<Index> columns;
    std::vector<Index> files;
    for (const Index entry : entries) {
      const Index sample = samples_.sample_of_entry_[entry];
      is_read_[sample] = true;
      files.push_back(samples_.selected_.file_at(columns.emplace_back(samples_.column_of_sample_[sample])));
    }
    files = sorted_distinct(std::move(files));
    const std::vector<Index> order = ascending_order(columns);
    const Index blocks = samples_.blocks_.count();
    const Index places = volume(samples_.cropping_.grid());
    std::atomic<Index> next = 0;
    const auto work = [&](int worker) {
      for (Index task = next++; task < std::ssize(order) * blocks; task = next++) {
        const Index i = order[task / blocks];
        read_block(workers_[worker], samples_.sample_of_entry_[entries[i]], task % blocks,
                   reinterpret_cast<Value*>(values) + i * places);
      }
    };
    try {
      pool.run(work);
    } catch (const Error&) {
      check_stamps(files);  // That would be the cause.
      throw;
    }
    check_stamps(files);
  }

  void check_files() const override {
    const std::vector<dataset::SourceFile>& files = samples_.field_.files;
    check_stamps(offsets_of({0, std::ssize(files)}));
    for (std::size_t i = 0; i < files.size(); ++i)
      require_stamp(files[i].path, samples_.chunks_stamp(files[i]), samples_.chunks_stamps_[i]);
  }

  void check_values(const parallel::Communicator& comm) const override {
    if (samples_.fits_ || open_.check_values(comm) || !std::ranges::all_of(is_read_, std::identity())) return;
    throw input_error("{}: every selected value is missing. Check the data and the selection.",
                      samples_.field_.subject());
  }

 private:
  struct Worker {
    explicit Worker(load::OpenVariable& open) : tiles(open) {}

    load::TileReader<Value> tiles;
    Index block = -1;              ///< The last one, which the rest describe.
    Box box;                       ///< In the cropped grid.
    Box hull;                      ///< In the stored one.
    std::vector<Index> positions;  ///< Of the box's places in the hull, unless they are all of it.
  };

  void check_stamps(std::span<const Index> files) const {
    for (const Index file : files) {
      const std::string& path = samples_.field_.files[file].path;
      require_stamp(path, about(path, [&] { return io::stamp_of(path); }), samples_.stamps_[file]);
    }
  }

  void aim(Worker& worker, Index block) const {
    if (std::exchange(worker.block, block) == block) return;
    worker.box = samples_.blocks_.box(block);
    worker.hull = samples_.cropping_.hull(worker.box);
    worker.positions = volume(worker.box) < volume(worker.hull)
                           ? sums_of_offsets(samples_.cropping_.offsets(worker.box, worker.hull))
                           : std::vector<Index>();
  }

  void read_block(Worker& worker, Index sample, Index block, Value* map) const {
    aim(worker, block);
    const Index column = samples_.column_of_sample_[sample];
    const cf::Packing packing = samples_.source_.packing_of(column);
    const Value* stored = worker.tiles.read_in_file_order({{column, column + 1}, worker.hull}).data();
    const Box grid = whole(samples_.cropping_.grid());
    const Index run = run_length(grid, worker.box);
    if (worker.positions.empty() && !samples_.fits_) {
      for (Index first = 0; first < volume(worker.box); first += run)
        copy_unpacked(stored + first, packing, std::span(map + position_in(grid, worker.box, first), run));
      return;
    }
    alignas(64) std::array<double, line_values> buffer;  // NOLINT(*-member-init)
    for (Index first = 0, end = volume(worker.box); first < end;) {
      const std::span<double> line(buffer.data(), std::min(line_values, run - first % run));
      const Index place = position_in(grid, worker.box, first);
      if (worker.positions.empty()) {
        load::unpack(stored + first, 1, packing, line);
      } else {
        for (Index i = 0; i < std::ssize(line); ++i)
          line[i] = packing.unpack(stored[worker.positions[first + i]]);
      }
      if (samples_.fits_) samples_.fits_->apply(sample, place, line);
      copy_narrowed<Value>(line, map + place);
      first += std::ssize(line);
    }
  }

  const FileSamples& samples_;
  load::OpenVariable open_;
  std::deque<Worker> workers_;
  std::vector<bool> is_read_;  ///< For each sample.
};

bool FileSamples::can_read(const load::ColumnSource& source) {
  const dataset::Field& field = source.source();
  const auto is_local = [](const std::string& path) {
    return !is_url(path) && !io::Mount::find(path) && io::files_referenced_by(path).empty();
  };
  return source.reduction() == nullptr && !field.variable.is_virtual &&
         std::ranges::all_of(field.files, is_local, &dataset::SourceFile::path) &&
         std::ranges::all_of(field.input.grids, is_local);
}

FileSamples::FileSamples(dataset::Field field, const results::FieldArray& array, Index most_open)
    : field_(std::move(field)),
      selected_(field_),
      source_(field_),
      cropping_(load::cropping_of(selected_, source_.layout())),
      blocks_(cropping_.blocks(whole(cropping_.grid()))),
      most_open_(most_open),
      sample_of_entry_(array.sample_of_entry),
      column_of_sample_(selected_.columns_of({0, std::ssize(field_.timeline.samples)})) {
  for (const dataset::SourceFile& file : field_.files) {
    stamps_.push_back(about(file.path, [&] { return io::stamp_of(file.path); }));
    chunks_stamps_.push_back(chunks_stamp(file));
  }
}

std::uint64_t FileSamples::chunks_stamp(const dataset::SourceFile& file) const {
  if (!field_.variable.is_in_store) return 0;
  return about(file.path, [&] {
    // Without the variable's folder, the store is one array.
    const std::string folder = io::joined(file.path, field_.variable.name);
    return io::stamp_of(io::stamp_of(folder) != 0 ? folder : file.path, true);
  });
}

double FileSamples::thread_bytes() const {
  const plan::SourceLayout& layout = source_.layout();
  const double lists = layout.points.is_everything() ? 0 : 32 * real(volume(blocks_.largest()));
  return source_.reader_bytes(cropping_.tile_size() * layout.value_size, !layout.is_plain()) + lists;
}

void FileSamples::prepare_with(PointFits fits) {
  column_of_sample_ = fits.columns();
  fits_ = std::move(fits);
}

std::unique_ptr<SampleReader> FileSamples::open() const {
  if (field_.fits_float32()) return std::make_unique<Reader<float>>(*this);
  return std::make_unique<Reader<double>>(*this);
}

}  // namespace eofkit::analysis
