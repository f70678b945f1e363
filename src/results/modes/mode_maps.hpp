// The variables of a modes file that lie on one field's grid.
#pragma once

#include "results/axes/map_axes.hpp"
#include "results/modes/modes_file.hpp"
#include "results/writers/shared_output.hpp"

namespace eofkit::results {

class ModeMaps {
 public:
  /// Collective. `suffix` ends the name of each variable.
  ModeMaps(const parallel::Communicator& comm, const Analysis& analysis, Index part, const MapAxes& axes,
           std::string suffix);

  [[nodiscard]] std::vector<Variable> variables() const;
  /// The first of those, which hold maps.
  [[nodiscard]] std::vector<Variable> large_variables() const;
  /// Collective, both. `places` are those of the part's points on the axes. No rank holds a whole map.
  void write_small(RootWriter& writer, std::span<const Index> places) const;
  void write_large(SharedOutput& output, std::span<const Index> places, const Journal& journal) const;

 private:
  /// Gives one map's values at some of the part's points.
  using Picker = std::function<void(Index map, std::span<const Index> own, std::span<double> values)>;

  /// A variable with a map for each entry of the dimensions before the grid's.
  struct Stack {
    Variable variable;
    Picker pick;
  };

  void add_patterns();
  void add_correlations();
  void add_terms();
  void add(const std::string& name, const std::string& long_name, const std::string& units,
           const std::vector<std::pair<std::string, Index>>& leading, Picker pick);
  /// Column j of P at some of the part's points.
  void pick_pattern(Index j, std::span<const Index> own, std::span<double> values) const;
  /// Collective. Modes × levels, on rank 0.
  [[nodiscard]] std::vector<double> variance_by_level(std::span<const Index> places) const;

  const parallel::Communicator& comm_;
  const Analysis& analysis_;
  const transform::TransformedField& transformed_;
  const methods::Part& part_;
  const MapAxes& axes_;
  std::string suffix_;
  std::vector<Stack> stacks_;
};

/// The box of one map of a variable, over a box of the grid.
[[nodiscard]] Box box_of_map(const Variable& stack, Index map, Box box);

/// The dimensions that the coefficients of a cycle run along.
[[nodiscard]] std::vector<std::pair<std::string, Index>> cycle_dimensions(const cf::AnnualCycle& cycle);

}  // namespace eofkit::results
