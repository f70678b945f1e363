// The stages that a field's transforms start from.
#pragma once

#include "dataset/grid/cell_values.hpp"
#include "load/read/tile_reader.hpp"
#include "transform/maps/transform.hpp"

namespace eofkit::load {

/// A field's maps, held as `Value` until they are asked for.
template <class Value>
class ReadStage final : public transform::MapStage {
 public:
  /// `columns` gives the field's own for each that is asked for. If it is empty they are the same.
  explicit ReadStage(OpenVariable& open, std::span<const Index> columns = {})
      : field_(open.variable().field()), reader_(open), columns_(columns) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    const Index own = columns_.empty() ? first_ : columns_[first_];
    tile_ = reader_.read({{own, own + columns.size()}, box});
    packing_ = field_.file_at(own).encoding.packing;
    map_.resize(volume(box));
  }

  bool expect(Range columns, const Box& box) override {
    const Index own = columns_.empty() ? columns.begin : columns_[columns.begin];
    return reader_.expect({{own, own + columns.size()}, box});
  }

  std::span<double> map(Index column) override {
    unpack(tile_.values + (column - first_) * tile_.step_stride, tile_.point_stride, packing_, map_);
    return map_;
  }

  void rest() override {
    reader_.rest();
    map_ = std::vector<double>();
  }

 private:
  const dataset::Field& field_;
  TileReader<Value> reader_;
  std::span<const Index> columns_;
  Index first_ = 0;
  Piece<Value> tile_;
  cf::Packing packing_;
  std::vector<double> map_;
};

/// The same map at every step.
class ConstantStage final : public transform::MapStage {
 public:
  explicit ConstantStage(const dataset::CellValues& values) : values_(values) {}

  void load(Range /*columns*/, const Box& box) override {
    if (box == box_ && !map_.empty()) return;
    box_ = box;
    map_ = dataset::spread_over(values_, box);
  }

  std::span<double> map(Index /*column*/) override { return map_; }
  void rest() override { map_ = std::vector<double>(); }

 private:
  const dataset::CellValues& values_;
  Box box_;
  std::vector<double> map_;
};

}  // namespace eofkit::load
