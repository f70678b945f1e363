// A file of fields that many ranks write: NetCDF-4 with contiguous fields, or a Zarr store.
#pragma once

#include "io/chunk_writer.hpp"
#include "results/fields/field_layout.hpp"
#include "results/writers/shared_output.hpp"

namespace eofkit::results {

class FieldFile {
 public:
  /// Collective. `file` is null except on rank 0. It is a store if the layout's arrays have chunks.
  FieldFile(const parallel::Communicator& comm, const io::StagedFile* file, const FieldLayout& layout,
            const Attributes& provenance);

  /// The ranks that may write, ascending.
  [[nodiscard]] const std::vector<Index>& writers() const { return writers_; }
  /// For a writer, on any of its threads. A store takes each chunk once, as one slab.
  void write(const FieldSlab& slab);
  /// Collective.
  void close();

 private:
  const parallel::Communicator& comm_;
  std::string name_;
  RootWriter root_;
  std::vector<Index> writers_;
  std::optional<SharedOutput> shared_;
  Schema schema_;                            ///< Of the fields.
  std::unique_ptr<io::ChunkWriter> chunks_;  ///< In place of `shared_`.
};

}  // namespace eofkit::results
