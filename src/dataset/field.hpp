// Many files as one lazy field.
#pragma once

#include <string>
#include <vector>

#include "cf/encoding.hpp"
#include "dataset/grid.hpp"
#include "dataset/timeline.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::dataset {

/// How one file stores its part of the field.
struct SourceFile {
  std::string path;
  Range columns;  ///< Its steps among those of all files, taken in the order of `Field::files`.
  cf::Encoding encoding;
  ValueType type = ValueType::float64;
  Shape chunks;
  bool filtered = false;

  void serialize(auto& archive) { archive(path, columns, encoding, type, chunks, filtered); }
};

/// The same on every rank. It holds metadata and axes, and no field data.
struct Field {
  std::string grid_path;  ///< The first file, from which coordinates and cell measures are taken.
  Schema schema;          ///< Of that file.
  Variable variable;      ///< As in that file.
  Index sample_axis = 0;
  Grid grid;
  std::vector<SourceFile> files;  ///< In order of name; the timeline gives the order in time.
  Timeline timeline;

  [[nodiscard]] Index columns() const { return files.back().columns.end; }
  [[nodiscard]] Index column_of(const Sample& sample) const {
    return files[sample.file].columns.begin + sample.step;
  }
  [[nodiscard]] bool fits_float32() const;
  /// One two-dimensional dataset that lies in one plain HDF5 file.
  [[nodiscard]] bool is_hdf5_matrix() const;
  /// "a.nc: sst" or "a.nc and 11 more files: sst", to begin a message.
  [[nodiscard]] std::string subject() const;
};

/// Collective. Each file's header is read by one rank, checked against the first file's, and shared.
[[nodiscard]] Field open_field(const parallel::Communicator& comm, const std::vector<std::string>& paths,
                               const Input& input, Journal& journal);

}  // namespace eofkit::dataset
