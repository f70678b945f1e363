// How the reading of a matrix goes on from where an earlier run was stopped.
#pragma once

#include "io/bytes/read_log.hpp"
#include "linalg/dense.hpp"
#include "load/rows/tile_backlog.hpp"
#include "parallel/progress.hpp"

namespace eofkit::analysis {

/// By default it is off, and then keeps nothing and finds nothing.
struct Resumption {
  /// Reads or writes some rows of a table.
  using TableVisitor = std::function<void(Range rows, linalg::View block)>;

  [[nodiscard]] bool is_on() const { return log != nullptr; }

  /// Collective. A size that shapes what is logged, and may be up to `most`, which follows the memory that is
  /// measured. It is that of the run before if it can be, and otherwise leaves room for `most` to fall by the
  /// fraction `drift`.
  [[nodiscard]] Index steady_size(const parallel::Communicator& comm, const std::string& name, Index most,
                                  double drift = 0.25) const;

  /// A table goes in blocks of about a mebibyte.
  void keep_table(const std::string& key, Index rows, Index cols, const TableVisitor& get) const;
  /// Returns false if a block is lacking, having put those before it.
  [[nodiscard]] bool fetch_table(const std::string& key, Index rows, Index cols,
                                 const TableVisitor& put) const;
  void keep_matrix(const std::string& key, linalg::ConstView matrix) const;
  [[nodiscard]] bool fetch_matrix(const std::string& key, linalg::View matrix) const;

  /// Collective. Between two bands, where `Progress::offer` may save or stop. `update` logs what is not yet.
  void offer(const std::function<void()>& update = {}) const;

  parallel::Progress* progress = nullptr;
  io::ReadLog* log = nullptr;
};

/// What a rank holds for that, with a matrix of so many bytes: the log's index, and its backlog or a block in
/// two forms.
[[nodiscard]] constexpr double resumption_bytes(double matrix) {
  return matrix / 16384 + real(load::backlog_bytes);
}

/// Collective. Whether `fetch`, which is local work, succeeds on every rank.
[[nodiscard]] inline bool all_succeed(const parallel::Communicator& comm,
                                      const std::function<bool()>& fetch) {
  return comm.sum<Index>(comm.agree(fetch) ? 0 : 1) == 0;
}

}  // namespace eofkit::analysis
