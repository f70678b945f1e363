// What is done to each step in space while it is read, as a chain of stages.
#pragma once

#include <map>

#include "dataset/grid/cell_values.hpp"
#include "load/read/open_arrays.hpp"
#include "load/read/screen.hpp"
#include "load/reduce/layer_census.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::load {

/// Values of a box of a grid, one step at a time. For one thread.
class MapStage {
 public:
  virtual ~MapStage() = default;

  /// `columns` lie in one file of the source, and match consecutive ones in one file of each factor.
  virtual void load(Range columns, const Box& box) = 0;
  /// One of those steps, unpacked, with NaN for missing. The caller may change it, until the next call.
  [[nodiscard]] virtual std::span<double> map(Index column) = 0;
};

/// What the stages of one thread have met.
struct Findings {
  io::ReadCounts counts;
  std::map<const dataset::Field*, Screen> screens;
  bool has_partial_means = false;  ///< Over time, at some point, such that a cycle may be in them.

  [[nodiscard]] Screen& screen_of(const dataset::Field& field) {
    return screens.try_emplace(&field, field.files).first->second;
  }
};

/// The files of a field, shared by a rank's threads.
class OpenTransforms {
 public:
  OpenTransforms(const transform::TransformedField& transformed, OpenArrays& source);

  /// The stages that lead to the field's rows. `block` is the most of the source's grid that is read at
  /// once.
  template <class Value>
  [[nodiscard]] std::unique_ptr<MapStage> maps(const Shape& block, Findings& findings);

  /// Collective, once all is read. Whether some column lacked a layer that it has at other times, so that all
  /// has to be read again. Such steps are then gaps.
  [[nodiscard]] bool lacked_layers(const parallel::Communicator& comm) {
    return census_ && census_->settle(comm);
  }

 private:
  [[nodiscard]] std::unique_ptr<MapStage> maps_of(const transform::Factor& factor, Findings& findings);

  const transform::TransformedField& transformed_;
  OpenArrays& source_;
  std::optional<LayerCensus> census_;
  std::map<const transform::Factor*, OpenArrays> varying_;
  std::map<const transform::Factor*, dataset::CellValues> constant_;
};

/// The field's factors, and those of its layers' thickness.
[[nodiscard]] std::vector<const transform::Factor*> factors_of(
    const transform::TransformedField& transformed);

}  // namespace eofkit::load
