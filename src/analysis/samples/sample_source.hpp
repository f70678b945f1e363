// One prepared variable, whose samples can be read in any order.
//
// A source outlives the run that made it. It holds no thread, no open input and nothing of MPI or of servers,
// and it never changes, so it serves several readers at once, and forked processes too.
#pragma once

#include <memory>
#include <span>

#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::analysis {

/// For one pass, and one caller at a time. It refers to its source.
class SampleReader {
 public:
  virtual ~SampleReader() = default;

  /// Puts the cropped grid of each of these entries of the `FieldArray` in `values`, in the array's type and
  /// with NaN for missing.
  virtual void read(parallel::ThreadPool& pool, std::span<const Index> entries, std::byte* values) = 0;

  /// Throws an input error if the source's files are no longer as they were.
  virtual void check_files() const {}
  /// On a communicator of one rank. Throws an input error for what `prepare` would refuse among the values so
  /// far, unless the whole record has been judged already.
  virtual void check_values(const parallel::Communicator& /*comm*/) const {}
};

class SampleSource {
 public:
  virtual ~SampleSource() = default;

  [[nodiscard]] virtual std::unique_ptr<SampleReader> open() const = 0;
};

}  // namespace eofkit::analysis
