// The variables that place an output in space and time, carried over from the input.
#pragma once

#include <span>

#include "dataset/field.hpp"
#include "output/root_writer.hpp"

namespace eofkit::output {

class Coordinates {
 public:
  /// Names of the input's that are among `reserved` get the suffix "_input".
  Coordinates(const dataset::Field& field, std::span<const dataset::Sample> samples,
              std::vector<std::string> reserved);

  /// Coordinates, bounds, auxiliary coordinates and the grid mapping, as they will be written.
  [[nodiscard]] std::vector<Variable> variables() const;

  /// A variable on the grid, with the attributes that tie it to its coordinates.
  [[nodiscard]] Variable on_grid(const std::string& name) const;
  /// The same along the samples.
  [[nodiscard]] Variable along_time(const std::string& name) const;

  /// Large ones are copied from the input a block at a time.
  void write(RootWriter& writer) const;

 private:
  struct Copy {
    const Variable* source;
    Variable target;
  };

  [[nodiscard]] std::string output_name(const std::string& name) const;
  [[nodiscard]] Variable translated(const Variable& source) const;
  /// Returns the name in the output.
  std::string add_copy(const Variable& source);
  void add_grid();
  void add_time();

  const dataset::Field& field_;
  std::span<const dataset::Sample> samples_;
  std::vector<std::string> reserved_;
  std::vector<std::string> grid_dimensions_;
  std::string time_dimension_;
  std::vector<Copy> copies_;
  Attributes grid_attributes_;
  std::optional<Variable> time_;
  std::optional<Variable> time_bounds_;
};

}  // namespace eofkit::output
