#include "load/rows/band_reader.hpp"

#include "load/rows/distributor.hpp"

namespace eofkit::load {

template <class Value>
BandReader<Value>::BandReader(const parallel::Communicator& comm, parallel::ThreadPool& pool, int threads,
                              const ColumnSource& column_source, const plan::Tiling& tiling,
                              const plan::Banding& banding)
    : comm_(comm),
      pool_(pool),
      threads_(threads),
      column_source_(column_source),
      tiling_(tiling),
      banding_(banding) {
  require(column_source.reduction() == nullptr, "a field as it is stored");
  report_.driver = "posix";
  report_.tiles = tiling.tile_count();
}

template <class Value>
Band<Value> BandReader<Value>::read(Index band, std::optional<Index> next) {
  const dataset::Field& field = column_source_.source();
  const Index earlier_opens = files_ ? files_->opens() : 0;
  comm_.agree([&] {
    if (!files_) files_ = std::make_unique<OpenVariable>(dataset::SelectedVariable(field));
    while (std::ssize(readers_) < threads_) readers_.push_back(std::make_unique<TileReader<Value>>(*files_));
    if (next) expect(*next);
  });
  RowStore<Value> store(tiling_.source().grid, column_source_.columns());
  const plan::Ownership ownership = banding_.ownership();
  Distributor<Value> distributor(
      comm_, tiling_, ownership, [&](const Piece<Value>& piece) { store.accept(piece); }, band_window_bytes);
  distributor.run(pool_, banding_.tiles_read_by(band, comm_.rank()), readers_, Journal(), {});

  OpenVariable::Findings findings = files_->take_findings();
  report_.counts += findings.counts;
  report_.opens += files_->opens() - earlier_opens;
  report_.bytes_sent += distributor.bytes_sent();
  Rows<Value> rows = comm_.agree([&] { return std::move(store).finish(); });
  std::vector<Index> step_has_value = distributor.step_has_value(field.timeline);
  return {std::move(rows), std::move(step_has_value), std::move(findings.screen)};
}

template <class Value>
void BandReader<Value>::expect(Index band) {
  const dataset::Field& field = column_source_.source();
  if (std::ssize(field.files) > plan::files_per_slab || !tiling_.source().is_plain()) return;
  using Boxes = std::pair<std::shared_ptr<const io::Array>, std::vector<Box>>;
  std::vector<Boxes> parts;
  Range columns;
  for (const plan::TileId id : banding_.tiles_read_by(band, comm_.rank())) {
    const plan::Tile tile = tiling_.tile(id);
    for (Index number = 0; number < std::ssize(field.files); ++number) {
      const dataset::SourceFile& file = field.files[number];
      const Range own = intersect(tile.columns, file.columns);
      if (own.empty() || !file.chunks.empty() || !file.is_as_stored || files_->is_remote()) continue;
      if (std::exchange(columns, own) != own)
        parts.emplace_back(about(file.path, [&] { return files_->array(number); }), std::vector<Box>());
      const Index first = file.steps[own.begin - file.columns.begin];
      parts.back().second.push_back(
          files_->variable().with_time(tile.brick, Range{first, first + own.size()}));
    }
  }
  if (expecting_.valid()) expecting_.wait();
  if (parts.empty()) return;
  // A fault is left for the read itself to find.
  expecting_ = std::async(std::launch::async, [parts = std::move(parts)] {
    for (const auto& [array, boxes] : parts) array->expect(boxes);
  });
}

template <class Value>
void BandReader<Value>::close() {
  expecting_ = {};
  readers_.clear();
  files_.reset();
}

template class BandReader<float>;
template class BandReader<double>;

}  // namespace eofkit::load
