// The grid of an output's maps, and the variables that place it, carried over from the input.
#pragma once

#include "dataset/catalog/field.hpp"
#include "results/axes/naming.hpp"
#include "results/writers/root_writer.hpp"

namespace eofkit::results {

/// The field's grid, cropped to the selection, or the grid that the rows of a matrix form.
class MapAxes {
 public:
  /// The dimensions and variables keep clear of the names in `taken`.
  MapAxes(const dataset::Field& field, Naming naming, std::vector<std::string> taken);

  [[nodiscard]] const Shape& shape() const { return map_.shape; }
  /// Coordinates, bounds, auxiliary coordinates and the grid mapping, as they will be written.
  [[nodiscard]] std::vector<Variable> coordinates() const;
  /// A variable on the grid, with the attributes that tie it to its coordinates.
  [[nodiscard]] Variable variable(const std::string& name) const;

  /// Takes the scalars out of the coordinates that such a variable names.
  void leave_out_scalars(Variable& variable) const;
  /// The position of the dimension along which the levels run, if there are several.
  [[nodiscard]] std::optional<Index> level_axis() const;
  /// Leaves the coordinates that another has too for that one to define and write.
  void share_with(const MapAxes& other);

  /// Collective. The row-major place on this grid of each of this rank's `points`.
  [[nodiscard]] std::vector<Index> places_of(const parallel::Communicator& comm,
                                             std::span<const Index> points) const;

  /// For rank 0. Large coordinates are copied from the input a block at a time.
  void write(RootWriter& writer) const;

 private:
  struct Copy {
    const Variable* source;
    Variable target;
    bool is_turned;  ///< Whether it holds longitudes that move by a turn to stay in order.
  };

  [[nodiscard]] std::string free_name(std::string name);
  void add_row_grid();
  void add_field_grid();
  void add_auxiliaries();
  /// Returns the name in the output.
  std::string add_copy(const Variable& source, bool is_turned = false);
  void write_copy(RootWriter& writer, const dataset::View& view, const Copy& copy) const;
  void write_row_coordinates(RootWriter& writer) const;

  const dataset::Field& field_;
  Naming naming_;
  std::vector<std::string> taken_;
  Variable map_;
  std::vector<Copy> copies_;
  std::vector<HeldVariable> held_;
  std::vector<Variable> row_coordinates_;  ///< Latitude and longitude, for rows that form no grid.
};

/// The box of one map of a variable that has several, over a box of the grid.
[[nodiscard]] Box box_of_map(const Variable& stack, Index map, Box box);

/// The coordinates of the entries of an axis that are kept, or else their indices.
[[nodiscard]] std::vector<double> kept_labels(const dataset::Field& field, Index axis);
/// The same, but it reads the coordinate of an axis without a role, such as the numbers of members.
[[nodiscard]] std::vector<double> read_labels(const dataset::Field& field, Index axis);

/// A level, latitude or longitude that the input has no variable for.
[[nodiscard]] Variable coordinate(const std::string& name, const std::string& dimension, Index length,
                                  cf::Role role);

/// Replaces NaN by the fill value of results.
void mark_missing(std::span<double> values);

}  // namespace eofkit::results
