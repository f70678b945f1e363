// The progress of the first read of a variable's bands.
#pragma once

#include "analysis/two_reads/banded_rows.hpp"
#include "load/read/screen.hpp"

namespace eofkit::analysis {

/// What the bands so far have left on this rank. It refers to the facts and the sums.
struct FirstRead {
  RowFacts& facts;
  RowSums& sums;
  load::Screen screen;
  transform::Record record;
  std::vector<Index> ends;  ///< Of each band's rows, in the order of reading.
};

/// Each band's facts are logged as they come. The Gram matrix is logged only at checkpoints, and so sets how
/// far a later run need not read. All members are collective, and do nothing if resumption is off.
class BandLog {
 public:
  /// `name` tells the variable, its bands and their order from all others.
  BandLog(const parallel::Communicator& comm, Resumption resumption, std::string name)
      : comm_(comm), resumption_(resumption), name_(std::move(name)) {}

  /// Fills a read that has not begun with as many of its `bands` as every rank has whole.
  void restore(Index bands, FirstRead& read) const;
  /// After each band, with what was found in that alone. It may throw a stop.
  void keep_band(Index bands, const load::Screen& screen, const transform::Record& record,
                 const FirstRead& read) const;

 private:
  [[nodiscard]] std::string key(std::string_view what, Index band) const {
    return fmt::format("{}: {} {}", name_, what, band);
  }
  [[nodiscard]] bool fetch_band(FirstRead& read) const;

  const parallel::Communicator& comm_;
  Resumption resumption_;
  std::string name_;
};

}  // namespace eofkit::analysis
