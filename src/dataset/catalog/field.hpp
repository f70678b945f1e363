// Many files as one lazy field.
#pragma once

#include <string>
#include <vector>

#include "cf/encoding.hpp"
#include "dataset/grid/halos.hpp"
#include "dataset/grid/selection.hpp"
#include "dataset/tables/row_places.hpp"
#include "dataset/time/timeline.hpp"

namespace eofkit::dataset {

/// The names under which the variable of --weights, and one of --multiply without time, are presented.
inline constexpr const char* weights_alias = "--weights";
inline constexpr const char* factor_alias = "--multiply";

/// What a command adds to the input.
struct Purpose {
  spec::NamedVariable weight_variable;
  spec::NamedVariable factor_variable;
  bool tolerates_overlap = false;  ///< A time in two files is a notice even under `Overlap::error`.
  bool is_one_of_several = false;  ///< Then --level and --isel apply only if the field has their axes.
  bool is_saved = false;           ///< By eofkit, so that its times stand as they are.
};

/// How one file stores its part of the field.
struct SourceFile {
  std::string path;
  cf::Encoding encoding;
  ValueType type = ValueType::float64;
  Shape chunks;
  bool filtered = false;
  bool is_as_stored = true;  ///< Whether the field is read without an adaptor.
  Index members = 1;         ///< The steps for each time.

  Index first_step = 0;      ///< The steps of all earlier inputs, selected or not.
  std::vector<Index> steps;  ///< Those that are read, ascending.
  Range columns;             ///< Their places among the steps that are read of all files.

  void serialize(auto& archive) { archive(path, encoding, type, chunks, filtered, is_as_stored, members); }
};

/// What the first file, with those that lend it variables, decides for all.
struct Pattern {
  std::string grid_path;  ///< Of the first file.
  Schema schema;          ///< As presented, like the variable.
  Variable variable;
  cf::SampleAxis sample_axis;
  std::vector<std::string> member_dimensions;  ///< None unless the samples are an ensemble's.
  Grid grid;
  Selection selection;
  Index selected_points = 0;
  Halos halos;
  RowPlaces rows;

  void serialize(auto& archive) {
    archive(grid_path, schema, variable, sample_axis, member_dimensions, grid, selection, selected_points,
            halos, rows);
  }
};

/// The same on every rank. It holds metadata and axes, and no field data.
struct Field : Pattern {
  spec::Input input;
  Purpose purpose;
  std::vector<SourceFile> files;  ///< Those with a selected step, in order of name.
  Timeline timeline;

  [[nodiscard]] Index columns() const { return files.back().columns.end; }
  [[nodiscard]] bool fits_float32() const;
  /// One two-dimensional dataset that lies in one plain HDF5 file.
  [[nodiscard]] bool is_hdf5_matrix() const;
  /// "a.nc: sst" or "a.nc and 11 more files: sst", to begin a message.
  [[nodiscard]] std::string subject() const;

  /// Keeps the samples whose flags are set, at least one, and the files that they come from.
  void keep_samples(const std::vector<bool>& is_kept);
  [[nodiscard]] const SourceFile& file_at(Index column) const;

  [[nodiscard]] Presented open(const SourceFile& file) const {
    return present(View(file.path), variable.name, input);
  }
  [[nodiscard]] std::shared_ptr<const io::Array> open_array(const SourceFile& file) const;
  /// The view that `schema` describes.
  [[nodiscard]] View open_grid() const;
};

/// A file of --grid may be among `paths` without holding the field.
struct FieldRequest {
  std::vector<std::string> paths;
  spec::Input input;
  Purpose purpose;
};

/// Collective. Each file's header is read once, by one rank, checked against that of each field's first file,
/// and shared.
[[nodiscard]] std::vector<Field> open_fields(const parallel::Communicator& comm,
                                             std::span<const FieldRequest> requests, Journal& journal);

[[nodiscard]] inline Field open_field(const parallel::Communicator& comm,
                                      const std::vector<std::string>& paths, const spec::Input& input,
                                      const Purpose& purpose, Journal& journal) {
  return std::move(open_fields(comm, std::vector<FieldRequest>{{paths, input, purpose}}, journal)[0]);
}

/// The first of `paths` that is not a file of --grid, or else the first.
[[nodiscard]] const std::string& first_data_file(const std::vector<std::string>& paths,
                                                 const spec::Input& input);

}  // namespace eofkit::dataset
