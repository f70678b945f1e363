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
Band<Value> BandReader<Value>::read(Index band) {
  const dataset::Field& field = column_source_.source();
  comm_.agree([&] {
    if (!files_) files_ = std::make_unique<OpenVariable>(dataset::SelectedVariable(field));
    while (std::ssize(readers_) < threads_) readers_.push_back(std::make_unique<TileReader<Value>>(*files_));
  });
  const Index earlier_opens = files_->opens();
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
void BandReader<Value>::close() {
  readers_.clear();
  files_.reset();
}

template class BandReader<float>;
template class BandReader<double>;

}  // namespace eofkit::load
