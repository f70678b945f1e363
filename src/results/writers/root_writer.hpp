#pragma once

#include <functional>
#include <memory>

#include "io/bytes/staged_file.hpp"
#include "io/writer.hpp"

namespace eofkit::results {

/// A file that rank 0 writes while the other ranks feed it. Writing never throws, which would strand them:
/// the first fault is kept for the next `check`. On other ranks, writing does nothing.
class RootWriter {
 public:
  using Factory = std::unique_ptr<io::Writer>(const std::string&, const Schema&, const io::WriteOptions&);

  /// Collective. `file` is null, and `describe` is not called, except on rank 0.
  RootWriter(const parallel::Communicator& comm, const io::StagedFile* file, Factory* create,
             const std::function<Schema()>& describe);

  /// Null except on rank 0.
  [[nodiscard]] const io::StagedFile* file() const { return file_; }

  void write(const std::string& variable, const Box& box, std::span<const double> values);
  /// Writes a whole variable.
  void write(const std::string& variable, std::span<const double> values);
  /// Runs other work of rank 0's that may fail.
  void attempt(const std::function<void()>& work);
  /// The same for work of any rank's.
  void guard(const std::function<void()>& work);

  /// Collective, both.
  void check() const { comm_.share_fault(fault_); }
  void close();

 private:
  const parallel::Communicator& comm_;
  const io::StagedFile* file_;
  Schema schema_;
  std::unique_ptr<io::Writer> writer_;
  std::exception_ptr fault_;
};

}  // namespace eofkit::results
