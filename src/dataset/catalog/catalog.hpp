// What a scan of a field's files finds, as a value.
#pragma once

#include <string>
#include <vector>

#include "cf/encoding.hpp"
#include "dataset/grid/halos.hpp"
#include "dataset/grid/selection.hpp"
#include "dataset/tables/row_coordinates.hpp"
#include "dataset/time/file_times.hpp"

namespace eofkit::dataset {

/// The names under which the variable of --weights, and one of --multiply without time, are presented.
inline constexpr const char* weights_alias = "--weights";
inline constexpr const char* factor_alias = "--multiply";

/// ARPACK indexes its work vectors with 32-bit integers.
inline constexpr Index most_samples = 100'000'000;

/// What a command adds to the input.
struct OpenOptions {
  spec::NamedVariable weight_variable;
  spec::NamedVariable factor_variable;
  bool tolerates_overlap = false;  ///< A time in two files is a notice even under `Overlap::error`.
  bool is_one_of_several = false;  ///< Then --level and --isel apply only if the field has their axes.
  bool is_saved = false;           ///< By eofkit, so that its times stand as they are.
  bool takes_any_grid = false;     ///< Whether files may differ in their grids and units.
};

/// A file of --grid may be among `paths` without holding the field.
struct FieldRequest {
  std::vector<std::string> paths;
  spec::Input input;
  OpenOptions options;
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
  Index grid = 0;            ///< Its group, where files may differ in their grids.

  // A catalog leaves these to the choice of samples.
  Index first_step = 0;      ///< The steps of all earlier inputs, selected or not.
  std::vector<Index> steps;  ///< Those that are read, ascending.
  Range columns;             ///< Their places among the steps that are read of all files.

  void serialize(auto& archive) {
    archive(path, encoding, type, chunks, filtered, is_as_stored, members, grid);
  }
};

/// A field without its samples. The first file decides it for all, with those that lend it variables.
struct Domain {
  std::string grid_path;  ///< Of the first file.
  Schema schema;          ///< As presented, like the variable.
  Variable variable;
  cf::SampleAxis sample_axis;
  std::vector<std::string> member_dimensions;  ///< None unless the samples are an ensemble's.
  Grid grid;
  Selection selection;
  Index selected_points = 0;
  Halos halos;
  RowCoordinates rows;

  /// Of the selected entries along one of the grid's axes.
  [[nodiscard]] Index kept_count(Index axis) const {
    return selection.cropped_length(axis, grid.axes[axis].length);
  }
  [[nodiscard]] std::vector<Index> kept_indices(Index axis) const {
    return selection.points.indices(axis, grid.axes[axis].length);
  }
  /// Which of another variable's dimensions is the sample axis.
  [[nodiscard]] std::optional<Index> time_axis_of(const Variable& other) const {
    return other.axis_of(variable.dimensions[sample_axis.position]);
  }
  /// That variable without the axes of time and members.
  [[nodiscard]] Variable without_samples(Variable other) const;
  void serialize(auto& archive) {
    archive(grid_path, schema, variable, sample_axis, member_dimensions, grid, selection, selected_points,
            halos, rows);
  }
};

/// It holds no open file, and can be packed. The request's choices in space and of missing values are in it,
/// and its choices of samples are not: times stand as the files have them.
struct Catalog {
  struct Header {
    SourceFile source;
    FileTimes times;
    std::string difference;  ///< During a scan, why it belongs to another group than the first file's.
    void serialize(auto& archive) { archive(source, times, difference); }
  };

  Domain domain;
  std::vector<Header>
      headers;  ///< Of the files that hold the field, in the request's order within each group.
  std::vector<Domain> other_grids;  ///< Of the groups after the first.

  void serialize(auto& archive) { archive(domain, headers, other_grids); }
};

/// Collective. One for each request. Each file's header is read once, by one rank, checked against that of
/// each field's first file, and shared.
[[nodiscard]] std::vector<Catalog> scan_files(const parallel::Communicator& comm,
                                              std::span<const FieldRequest> requests, Journal& journal);

/// The slices of --isel, by what they apply to.
struct Slices {
  std::vector<cf::Slice> steps;
  std::vector<cf::Slice> members;
  AxisSlices axes;
};

[[nodiscard]] Slices sort_slices(const Domain& domain, const FieldRequest& request);

/// Adds what other files give a field, and what follows from that: its grid, mask, weights and factor.
void borrow_companions(FieldView& file, const spec::Input& input, const OpenOptions& options);

/// The first of `paths` that is not a file of --grid, or else the first.
[[nodiscard]] const std::string& first_data_file(const std::vector<std::string>& paths,
                                                 const spec::Input& input);

}  // namespace eofkit::dataset
