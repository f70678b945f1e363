// Passes over a field that keep no rows: every rank and thread takes some tiles, and nothing is exchanged.
#pragma once

#include <variant>

#include "core/footprint.hpp"
#include "load/read/read_ahead.hpp"
#include "load/reduce/column_reader.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::load {

/// Places are row-major numbers in the cropped grid, and blocks are boxes of it. A stretch is some of the
/// source's columns. Values are unpacked, and NaN where they are missing or not selected.
class Survey {
 public:
  /// `first` counts within the block that is read.
  using LineVisitor = std::function<void(Index sample, Index first, std::span<const double> values)>;

  /// The source has a column for each sample. It opens no file.
  Survey(const parallel::Communicator& comm, parallel::ThreadPool& pool, const ColumnSource& source,
         const Journal& journal);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() = default;

  [[nodiscard]] const parallel::Communicator& comm() const { return comm_; }
  [[nodiscard]] const dataset::Field& field() const { return selected_.field(); }
  [[nodiscard]] const dataset::Timeline& timeline() const { return source_.timeline(); }
  [[nodiscard]] const dataset::SelectedVariable& selected() const { return selected_; }
  [[nodiscard]] const plan::Cropping& cropping() const { return cropping_; }
  [[nodiscard]] const Shape& grid() const { return cropping_.grid(); }
  [[nodiscard]] Index samples() const { return std::ssize(sample_of_column_); }
  /// The grid in blocks, and some samples in stretches, that are read cheaply. A stretch may hold other
  /// samples too, if they share its chunks.
  [[nodiscard]] const Cuts& blocks() const { return blocks_; }
  [[nodiscard]] std::vector<Range> stretches(std::vector<Index> samples) const;
  [[nodiscard]] std::vector<Range> stretches(Range samples) const { return stretches(offsets_of(samples)); }

  [[nodiscard]] Footprint open_files() const { return {"open files", source_.open_bytes()}; }
  /// For up to so many threads, each of which holds `more_bytes` for its own work.
  [[nodiscard]] Footprint readers(int threads, double more_bytes) const;
  /// Collective, before any of the rest. `threads` is the same on every rank. A second call changes nothing.
  void open(int threads);
  [[nodiscard]] int threads() const { return static_cast<int>(readers_.size()); }

  /// Collective. Runs this rank's tasks on its threads.
  void run(parallel::Tasks tasks) const;
  /// Within a task.
  void read(int worker, const Box& block, Range stretch, const LineVisitor& visit);
  /// For a `ReadAhead` of such reads.
  bool expect(int worker, const Box& block, Range stretch) {
    return expect(worker, {stretch, cropping_.hull(block)});
  }
  /// Collective. On some rank and thread, calls `visit(i, sample, value)` for each of `places` at each of
  /// `samples`. Only the chunks that hold them are read.
  void read_at(std::span<const Index> places, Range samples,
               const std::function<void(Index i, Index sample, double value)>& visit);

  /// Collective. Judges the values read so far, and returns whether any is valid.
  bool check_values() const;
  [[nodiscard]] io::ReadCounts counts() const { return files_->counts(); }
  [[nodiscard]] const OpenColumns& files() const { return *files_; }

 private:
  using Reader = std::variant<std::unique_ptr<TileSource<float>>, std::unique_ptr<TileSource<double>>>;

  bool expect(int worker, const plan::Tile& tile);
  /// Reads the points at `positions` in a tile of the stored grid, or without those all.
  void read_points(int worker, const plan::Tile& tile, std::span<const Index> positions,
                   const LineVisitor& visit);

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const ColumnSource& source_;
  const Journal& journal_;
  dataset::SelectedVariable selected_;
  plan::Cropping cropping_;
  Cuts blocks_;
  std::vector<Index> sample_of_column_;
  std::unique_ptr<OpenColumns> files_;
  std::vector<Reader> readers_;
};

}  // namespace eofkit::load
