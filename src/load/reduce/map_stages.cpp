#include "load/reduce/map_stages.hpp"

#include "core/vectorised.hpp"
#include "load/read/tile_reader.hpp"
#include "load/reduce/regrid_stage.hpp"

namespace eofkit::load {
namespace {

template <class Value>
EOFKIT_VECTORISED void unpack_map(const Value* stored, Index stride, cf::Packing packing,
                                  std::span<double> map) {
  if (stride == 1) {
#pragma omp simd
    for (std::size_t i = 0; i < map.size(); ++i) map[i] = packing.unpack(stored[i]);
  } else {
    for (Index i = 0; i < std::ssize(map); ++i) map[i] = packing.unpack(stored[i * stride]);
  }
}

template <class Value>
class ReadStage final : public MapStage {
 public:
  /// `columns` gives the field's own for each that is asked for. If it is empty they are the same.
  ReadStage(OpenArrays& arrays, std::span<const Index> columns, Findings& findings)
      : field_(arrays.field()),
        reader_(arrays, findings.screen_of(field_)),
        columns_(columns),
        counts_(findings.counts) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    const Index own = columns_.empty() ? first_ : columns_[first_];
    tile_ = reader_.read({{own, own + columns.size()}, box});
    counts_ += reader_.take_counts();
    packing_ = field_.file_at(own).encoding.packing;
    map_.resize(volume(box));
  }

  std::span<double> map(Index column) override {
    unpack_map(tile_.values + (column - first_) * tile_.step_stride, tile_.point_stride, packing_, map_);
    return map_;
  }

 private:
  const dataset::Field& field_;
  TileReader<Value> reader_;
  std::span<const Index> columns_;
  io::ReadCounts& counts_;
  Index first_ = 0;
  Piece<Value> tile_;
  cf::Packing packing_;
  std::vector<double> map_;
};

/// The same map at every step. Its users do not change it.
class ConstantStage final : public MapStage {
 public:
  explicit ConstantStage(const dataset::CellValues& values) : values_(values) {}

  void load(Range /*columns*/, const Box& box) override {
    if (box == box_ && !map_.empty()) return;
    box_ = box;
    map_ = dataset::spread_over(values_, box);
  }

  std::span<double> map(Index /*column*/) override { return map_; }

 private:
  const dataset::CellValues& values_;
  Box box_;
  std::vector<double> map_;
};

class MultiplyStage final : public MapStage {
 public:
  MultiplyStage(std::unique_ptr<MapStage> base, double multiplier,
                std::vector<std::unique_ptr<MapStage>> factors)
      : base_(std::move(base)), multiplier_(multiplier), factors_(std::move(factors)) {}

  void load(Range columns, const Box& box) override {
    base_->load(columns, box);
    for (const auto& factor : factors_) factor->load(columns, box);
  }

  std::span<double> map(Index column) override {
    const std::span<double> values = base_->map(column);
    for (double& value : values) value *= multiplier_;
    for (const auto& factor : factors_)
      std::ranges::transform(values, factor->map(column), values.begin(), std::multiplies());
    return values;
  }

 private:
  std::unique_ptr<MapStage> base_;
  double multiplier_;
  std::vector<std::unique_ptr<MapStage>> factors_;
};

/// The thickness of each cell, from the product of some variables or from a formula's surfaces.
class ThicknessStage final : public MapStage {
 public:
  ThicknessStage(std::vector<std::unique_ptr<MapStage>> terms, const transform::TransformedField& transformed)
      : terms_(std::move(terms)), transformed_(transformed), layers_(transformed.layers.value()) {}

  void load(Range columns, const Box& box) override {
    levels_ = box[layers_.axis];
    line_ = strides_of(shape_of(box))[layers_.axis];
    map_.resize(volume(box));
    if (layers_.formula && columns == loaded_ && without(box, layers_.axis) == surface_) return;
    loaded_ = columns;
    surface_ = without(box, layers_.axis);
    for (std::size_t i = 0; i < terms_.size(); ++i)
      terms_[i]->load(columns, !layers_.formula ? box
                               : transformed_.thickness[i].varying
                                   ? surface_
                                   : with(surface_, layers_.axis, Range{0, 1}));
  }

  std::span<double> map(Index column) override {
    if (!layers_.formula) {
      std::ranges::copy(terms_[0]->map(column), map_.begin());
      for (std::size_t i = 1; i < terms_.size(); ++i)
        std::ranges::transform(map_, terms_[i]->map(column), map_.begin(), [&](double a, double b) {
          return layers_.is_volume_over_area ? a / b : a * b;
        });
      return map_;
    }
    const double* first = terms_.empty() ? nullptr : terms_[0]->map(column).data();
    const double* second = terms_.size() < 2 ? nullptr : terms_[1]->map(column).data();
    for (Index l = 0; l < std::ssize(map_) / line_; ++l) {
      for (Index i = 0, at = l / levels_.size() * line_; i < line_; ++i, ++at)
        map_[l * line_ + i] =
            layers_.formula->thickness(levels_.begin + l % levels_.size(), first == nullptr ? 0 : first[at],
                                       second == nullptr ? 0 : second[at], layers_.range);
    }
    return map_;
  }

 private:
  std::vector<std::unique_ptr<MapStage>> terms_;
  const transform::TransformedField& transformed_;
  const dataset::Layers& layers_;
  Range loaded_;
  Box surface_;
  Range levels_;
  Index line_ = 1;
  std::vector<double> map_;
};

/// What one level adds to its columns.
struct Level {
  double thickness;
  cf::Interval part;  ///< Of a cell's own thickness.
  double mark;
};

/// `cells` holds a factor of the thickness, or is null. A layer without thickness is not lacked.
EOFKIT_VECTORISED void add_level(std::span<const double> values, Level level, const double* cells,
                                 double* sums, double* depths, double* marks) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double own =
        cells == nullptr
            ? level.thickness
            : std::max(std::min(level.thickness * cells[i], level.part.high) - level.part.low, 0.0);
    const double term = own * values[i];
    sums[i] += std::isnan(term) ? 0.0 : term;
    depths[i] += std::isnan(term) ? 0.0 : own;
    marks[i] += std::isnan(term) && own != 0 ? 0.0 : level.mark;
  }
}

/// The integral or the mean over each column's valid levels.
class VerticalStage final : public MapStage {
 public:
  VerticalStage(std::unique_ptr<MapStage> base, std::unique_ptr<MapStage> thickness,
                const transform::TransformedField& transformed, const Shape& block, LayerCensus& census)
      : base_(std::move(base)),
        thickness_(std::move(thickness)),
        source_(transformed.source),
        layers_(transformed.layers.value()),
        census_(census),
        averages_(transformed.averages_layers),
        levels_at_once_(block[layers_.axis]),
        strides_(strides_of(transformed.columns.value().grid.shape())) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    points_ = volume(box);
    offsets_.clear();
    for (std::size_t d = 0; d < box.size(); ++d) offsets_.push_back(offsets_of(box[d], strides_[d]));
    for (std::vector<double>* sums : {&sums_, &depths_, &marks_}) sums->assign(columns.size() * points_, 0);
    if (layers_.cuts_by_sum) tops_.assign(sums_.size(), 0);
    const Index count = std::ssize(layers_.thicknesses);
    for (Index first = 0; first < count; first += levels_at_once_) {
      const Box slice = with(box, layers_.axis, intersect({first, first + levels_at_once_}, {0, count}));
      const Range levels = source_.selection.points.hull(slice)[layers_.axis];
      if (!levels.empty()) add_levels(columns, with(box, layers_.axis, levels));
    }
  }

  std::span<double> map(Index column) override {
    const Index start = (column - first_) * points_;
    Index i = start;
    for_each_offset(offsets_, [&](Index point) {
      sums_[i] = depths_[i] > 0 && census_.is_whole(point, marks_[i])
                     ? sums_[i] / (averages_ ? depths_[i] : 1)
                     : NAN;
      ++i;
    });
    return std::span(sums_).subspan(start, points_);
  }

 private:
  /// Leaves of each cell's thickness, in its own units, the part within the range, and moves `tops` below it.
  void cut(std::span<double> cells, double unit, double* tops) const {
    const auto within = [&](double depth) {
      return std::clamp(depth, layers_.range.low, layers_.range.high);
    };
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (std::isnan(cells[i])) continue;
      const double top = std::exchange(tops[i], tops[i] + unit * cells[i]);
      cells[i] = (within(tops[i]) - within(top)) / unit;
    }
  }

  void add_levels(Range columns, const Box& box) {
    const Range levels = box[layers_.axis];
    const Index line = strides_of(shape_of(box))[layers_.axis];
    base_->load(columns, box);
    if (thickness_) thickness_->load(columns, box);
    for (Index column = columns.begin; column < columns.end; ++column) {
      const std::span<const double> values = base_->map(column);
      double* cells = thickness_ ? thickness_->map(column).data() : nullptr;
      for (Index i = 0, lines = std::ssize(values) / line; i < lines; ++i) {
        const Index to = (column - first_) * points_ + i / levels.size() * line;
        const Index k = levels.begin + i % levels.size();
        if (layers_.cuts_by_sum && layers_.thicknesses[k] > 0)
          cut(std::span(cells + i * line, line), layers_.thicknesses[k], &tops_[to]);
        add_level(values.subspan(i * line, line), {layers_.thicknesses[k], layers_.parts[k], census_.mark(k)},
                  cells == nullptr ? nullptr : cells + i * line, &sums_[to], &depths_[to], &marks_[to]);
      }
    }
  }

  std::unique_ptr<MapStage> base_;
  std::unique_ptr<MapStage> thickness_;  ///< Null unless it varies by cell.
  const dataset::Field& source_;
  const dataset::Layers& layers_;
  LayerCensus& census_;
  bool averages_;
  Index levels_at_once_;
  Shape strides_;    ///< Of the grid of columns.
  Offsets offsets_;  ///< Of the box in that.
  Index first_ = 0;
  Index points_ = 0;
  std::vector<double> sums_;
  std::vector<double> depths_;
  std::vector<double> marks_;
  std::vector<double> tops_;  ///< Of the next level.
};

}  // namespace

std::vector<const transform::Factor*> factors_of(const transform::TransformedField& transformed) {
  std::vector<const transform::Factor*> all;
  for (const transform::Factor& factor : transformed.factors) all.push_back(&factor);
  for (const transform::Factor& factor : transformed.thickness) all.push_back(&factor);
  return all;
}

OpenTransforms::OpenTransforms(const transform::TransformedField& transformed, OpenArrays& source)
    : transformed_(transformed), source_(source) {
  if (transformed.layers)
    census_.emplace(volume(transformed.columns.value().grid.shape()),
                    std::ssize(transformed.layers->thicknesses));
  for (const transform::Factor* factor : factors_of(transformed)) {
    if (factor->varying) {
      varying_.try_emplace(factor, *factor->varying);
    } else {
      const dataset::View view = transformed.source.open_grid();
      constant_.emplace(factor, dataset::cell_values(transformed.source.grid, view, view[factor->constant]));
    }
  }
}

std::unique_ptr<MapStage> OpenTransforms::maps_of(const transform::Factor& factor, Findings& findings) {
  if (!factor.varying) return std::make_unique<ConstantStage>(constant_.at(&factor));
  return std::make_unique<ReadStage<double>>(varying_.at(&factor), factor.columns, findings);
}

template <class Value>
std::unique_ptr<MapStage> OpenTransforms::maps(const Shape& block, Findings& findings) {
  std::unique_ptr<MapStage> chain =
      std::make_unique<ReadStage<Value>>(source_, std::span<const Index>(), findings);
  if (transformed_.multiplier != 1 || !transformed_.factors.empty()) {
    std::vector<std::unique_ptr<MapStage>> factors;
    for (const transform::Factor& factor : transformed_.factors) factors.push_back(maps_of(factor, findings));
    chain = std::make_unique<MultiplyStage>(std::move(chain), transformed_.multiplier, std::move(factors));
  }
  if (transformed_.layers) {
    std::vector<std::unique_ptr<MapStage>> terms;
    for (const transform::Factor& factor : transformed_.thickness) terms.push_back(maps_of(factor, findings));
    auto thickness = transformed_.layers->vary_by_cell()
                         ? std::make_unique<ThicknessStage>(std::move(terms), transformed_)
                         : nullptr;
    chain = std::make_unique<VerticalStage>(std::move(chain), std::move(thickness), transformed_, block,
                                            census_.value());
  }
  return transformed_.regridding ? regridded(std::move(chain), *transformed_.regridding) : std::move(chain);
}

template std::unique_ptr<MapStage> OpenTransforms::maps<float>(const Shape&, Findings&);
template std::unique_ptr<MapStage> OpenTransforms::maps<double>(const Shape&, Findings&);

}  // namespace eofkit::load
