// Files that one rank writes through a library.
#pragma once

#include <functional>
#include <memory>

#include "io/bytes/staged_file.hpp"
#include "io/writer.hpp"
#include "results/axes/naming.hpp"

namespace eofkit::results {

using WriterFactory = std::unique_ptr<io::Writer>(const std::string&, const Schema&, const io::WriteOptions&);

/// The schema of a new file, with the values of those variables that are known at the start.
class Contents {
 public:
  Contents(Schema schema) : schema_(std::move(schema)) {}  // NOLINT(*-explicit-*)
  /// Of a file that follows the CF conventions.
  Contents(Schema schema, const std::string& title);

  [[nodiscard]] const Schema& schema() const { return schema_; }
  /// A variable without values is left for the caller to write.
  void add(HeldVariable held);

  /// Checks that the disk has room, creates the file and writes the values. Errors name the file.
  [[nodiscard]] std::unique_ptr<io::Writer> create(const io::StagedFile& file, WriterFactory* factory) const;

 private:
  Schema schema_;
  std::vector<std::vector<double>> values_;  ///< Of the variables that were added, which are the last.
};

/// A file that rank 0 writes while the other ranks wait. Errors name the file.
class RootWriter {
 public:
  /// Collective. `file` is null, and `describe` is not called, except on rank 0.
  RootWriter(const parallel::Communicator& comm, const io::StagedFile* file, WriterFactory* factory,
             const std::function<Contents()>& describe);

  /// Null except on rank 0.
  [[nodiscard]] const io::StagedFile* file() const { return file_; }

  /// Collective. Runs `work`, which may write, on rank 0.
  void attempt(const std::function<void()>& work) const { comm_.from_root(work); }
  /// For rank 0, both. The second writes a whole variable.
  void write(const std::string& variable, const Box& box, std::span<const double> values);
  void write(const std::string& variable, std::span<const double> values);

  /// Collective.
  void close();

 private:
  const parallel::Communicator& comm_;
  const io::StagedFile* file_;
  Schema schema_;
  std::unique_ptr<io::Writer> writer_;
};

}  // namespace eofkit::results
