// The large variables of an output, written by many ranks at once.
//
// Rank 0 defines the file and writes all else through the library. The large variables are contiguous, so
// once the library has given them their room and closed the file, any rank can put values straight at their
// offsets. That needs no collective call, and avoids the faults of MPI-IO's writes.
#pragma once

#include <map>
#include <mutex>

#include "io/flat_array.hpp"
#include "results/writers/root_writer.hpp"

namespace eofkit::results {

class SharedOutput {
 public:
  /// Collective. It closes `writer`, in whose file `variables` have not been written.
  SharedOutput(const parallel::Communicator& comm, RootWriter& writer, std::span<const Variable> variables);

  [[nodiscard]] const parallel::Communicator& comm() const { return comm_; }
  /// The ranks that may write, ascending: those on rank 0's node, or all on a parallel file system. NFS does
  /// not keep the writes of several nodes to one file apart.
  [[nodiscard]] std::span<const Index> writers() const { return writers_; }
  /// This rank's place among those.
  [[nodiscard]] std::optional<Index> own_place() const;

  /// For a writer, on any of its threads. NaN is written as it is.
  void write(const std::string& variable, const Box& box, std::span<const double> values);
  /// Collective. Returns how many ranks have written.
  Index close();

 private:
  const parallel::Communicator& comm_;
  std::string name_;
  std::string staging_path_;
  std::map<std::string, io::FlatLayout> layouts_;
  std::vector<Index> writers_;
  std::once_flag opened_;
  std::optional<io::PosixFile> file_;
};

}  // namespace eofkit::results
