// A field as rows, one band of the grid at a time.
#pragma once

#include <future>

#include "load/plan/banding.hpp"
#include "load/rows/load.hpp"

namespace eofkit::load {

/// What a rank has of its messages on their way while a band is read, and that with its buffers.
inline constexpr Index band_window_bytes = 3 * mebibyte;
inline constexpr Index band_exchange_bytes = 5 * mebibyte;

template <class Value>
struct Band {
  Rows<Value> rows;                   ///< This rank's, as the files have them.
  std::vector<Index> step_has_value;  ///< 1 or 0, in this rank's reads.
  Screen screen;                      ///< Of those reads.
};

/// For a column source without a reduction. It refers to its arguments.
template <class Value>
class BandReader {
 public:
  BandReader(const parallel::Communicator& comm, parallel::ThreadPool& pool, int threads,
             const ColumnSource& column_source, const plan::Tiling& tiling, const plan::Banding& banding);

  /// Collective. The same band always gives a rank the same points. The disk is asked for any `next`
  /// meanwhile.
  [[nodiscard]] Band<Value> read(Index band, std::optional<Index> next = {});
  /// Lets go of the files and the buffers, until the next read.
  void close();
  [[nodiscard]] const ReadReport& report() const { return report_; }

 private:
  /// For a few files without chunks, whose bands are scattered runs that no system would foresee.
  void expect(Index band);
  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  int threads_;
  const ColumnSource& column_source_;
  const plan::Tiling& tiling_;
  const plan::Banding& banding_;
  ReadReport report_;
  std::unique_ptr<OpenVariable> files_;
  std::vector<std::unique_ptr<TileSource<Value>>> readers_;  ///< One for each thread, while files are open.
  std::future<void> expecting_;
};

}  // namespace eofkit::load
