#include "read/maps.hpp"

#include "core/vectorised.hpp"
#include "read/regridded_maps.hpp"
#include "read/tile_reader.hpp"

namespace eofkit::read {
namespace {

/// Returns the largest magnitude.
template <class Value>
EOFKIT_VECTORISED double unpack_map(const Value* stored, Index stride, cf::Packing packing,
                                    std::span<double> map) {
  double largest = 0;
  if (stride == 1) {
#pragma omp simd
    for (std::size_t i = 0; i < map.size(); ++i) map[i] = packing.unpack(stored[i]);
  } else {
    for (Index i = 0; i < std::ssize(map); ++i) map[i] = packing.unpack(stored[i * stride]);
  }
#pragma omp simd simdlen(16) reduction(max : largest)
  for (std::size_t i = 0; i < map.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const double magnitude = std::abs(map[i]);
    largest = magnitude > largest ? magnitude : largest;
  }
  return largest;
}

template <class Value>
class StoredMaps final : public Maps {
 public:
  /// `columns` gives the field's own for each that is asked for. If it is empty they are the same.
  StoredMaps(OpenArrays& arrays, std::span<const Index> columns, storage::ReadCounts& counts,
             Magnitudes* magnitudes)
      : field_(arrays.field()),
        reader_(arrays),
        columns_(columns),
        counts_(counts),
        magnitudes_(magnitudes) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    const Index own = columns_.empty() ? first_ : columns_[first_];
    tile_ = reader_.read({{own, own + columns.size()}, box});
    counts_ += reader_.take_counts();
    packing_ = field_.file_at(own).encoding.packing;
    map_.resize(volume(box));
  }

  std::span<double> map(Index column) override {
    const double largest =
        unpack_map(tile_.values + (column - first_) * tile_.step_stride, tile_.point_stride, packing_, map_);
    if (magnitudes_ == nullptr) return map_;
    if (largest < Magnitudes::harmless) {
      magnitudes_->note_bound(largest);
    } else {
      for (const double value : map_) magnitudes_->note(value, column);
    }
    return map_;
  }

 private:
  const dataset::Field& field_;
  TileReader<Value> reader_;
  std::span<const Index> columns_;
  storage::ReadCounts& counts_;
  Magnitudes* magnitudes_;
  Index first_ = 0;
  Piece<Value> tile_;
  cf::Packing packing_;
  std::vector<double> map_;
};

/// The same map at every step. Its users do not change it.
class ConstantMaps final : public Maps {
 public:
  explicit ConstantMaps(const dataset::CellValues& values) : values_(values) {}

  void load(Range /*columns*/, const Box& box) override {
    if (box == box_ && !map_.empty()) return;
    box_ = box;
    Box cells = box;
    for (std::size_t d = 0; d < box.size(); ++d) {
      if (values_.footprint[d] == 1) cells[d] = {0, 1};
    }
    const Shape strides = strides_of(shape_of(cells));
    Offsets offsets;
    for (std::size_t d = 0; d < box.size(); ++d)
      offsets.push_back(offsets_of({0, box[d].size()}, values_.footprint[d] == 1 ? 0 : strides[d]));
    map_.resize(volume(box));
    dataset::take(values_.read(cells), offsets, map_);
  }

  std::span<double> map(Index /*column*/) override { return map_; }

 private:
  const dataset::CellValues& values_;
  Box box_;
  std::vector<double> map_;
};

class ProductMaps final : public Maps {
 public:
  ProductMaps(std::unique_ptr<Maps> base, double multiplier, std::vector<std::unique_ptr<Maps>> factors)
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
  std::unique_ptr<Maps> base_;
  double multiplier_;
  std::vector<std::unique_ptr<Maps>> factors_;
};

/// Adds one level to the sums of some columns. `cells` holds a further factor of the thickness, or is null.
EOFKIT_VECTORISED void add_level(std::span<const double> values, double thickness, const double* cells,
                                 double* sums, double* depths) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double own = cells == nullptr ? thickness : thickness * cells[i];
    const double term = own * values[i];
    sums[i] += std::isnan(term) ? 0.0 : term;
    depths[i] += std::isnan(term) ? 0.0 : own;
  }
}

/// The integral or the mean over each column's valid levels.
class ColumnMaps final : public Maps {
 public:
  ColumnMaps(std::unique_ptr<Maps> base, std::unique_ptr<Maps> thickness, const dataset::Subject& subject,
             const Shape& block)
      : base_(std::move(base)),
        thickness_(std::move(thickness)),
        source_(subject.source),
        layers_(subject.layers.value()),
        averages_(subject.averages_layers),
        levels_at_once_(block[layers_.axis]) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    points_ = volume(box);
    sums_.assign(columns.size() * points_, 0);
    depths_.assign(sums_.size(), 0);
    const Index count = std::ssize(layers_.thicknesses);
    for (Index first = 0; first < count; first += levels_at_once_) {
      const Box slice = with(box, layers_.axis, intersect({first, first + levels_at_once_}, {0, count}));
      const Range levels = source_.selection.points.hull(slice)[layers_.axis];
      if (!levels.empty()) add_levels(columns, with(box, layers_.axis, levels));
    }
  }

  std::span<double> map(Index column) override {
    const Index start = (column - first_) * points_;
    for (Index i = start; i < start + points_; ++i)
      sums_[i] = depths_[i] > 0 ? sums_[i] / (averages_ ? depths_[i] : 1) : NAN;
    return std::span(sums_).subspan(start, points_);
  }

 private:
  void add_levels(Range columns, const Box& box) {
    const Range levels = box[layers_.axis];
    const Index line = strides_of(shape_of(box))[layers_.axis];
    base_->load(columns, box);
    if (thickness_) thickness_->load(columns, box);
    for (Index column = columns.begin; column < columns.end; ++column) {
      const std::span<const double> values = base_->map(column);
      const double* cells = thickness_ ? thickness_->map(column).data() : nullptr;
      for (Index i = 0, lines = std::ssize(values) / line; i < lines; ++i) {
        const Index to = (column - first_) * points_ + i / levels.size() * line;
        add_level(values.subspan(i * line, line), layers_.thicknesses[levels.begin + i % levels.size()],
                  cells == nullptr ? nullptr : cells + i * line, &sums_[to], &depths_[to]);
      }
    }
  }

  std::unique_ptr<Maps> base_;
  std::unique_ptr<Maps> thickness_;  ///< Null unless it is stated.
  const dataset::Field& source_;
  const dataset::Layers& layers_;
  bool averages_;
  Index levels_at_once_;
  Index first_ = 0;
  Index points_ = 0;
  std::vector<double> sums_;
  std::vector<double> depths_;
};

}  // namespace

std::vector<const dataset::Factor*> factors_of(const dataset::Subject& subject) {
  std::vector<const dataset::Factor*> all;
  for (const dataset::Factor& factor : subject.factors) all.push_back(&factor);
  if (subject.thickness) all.push_back(&*subject.thickness);
  return all;
}

OpenSubject::OpenSubject(const dataset::Subject& subject, OpenArrays& source)
    : subject_(subject), source_(source) {
  for (const dataset::Factor* factor : factors_of(subject)) {
    if (factor->varying) {
      varying_.try_emplace(factor, *factor->varying);
    } else {
      const dataset::View view = subject.source.open_grid();
      constant_.emplace(factor, dataset::cell_values(subject.source.grid, view, view[factor->constant]));
    }
  }
}

std::unique_ptr<Maps> OpenSubject::maps_of(const dataset::Factor& factor, Findings& findings) {
  if (!factor.varying) return std::make_unique<ConstantMaps>(constant_.at(&factor));
  return std::make_unique<StoredMaps<double>>(varying_.at(&factor), factor.columns, findings.counts, nullptr);
}

template <class Value>
std::unique_ptr<Maps> OpenSubject::maps(const Shape& block, Findings& findings) {
  std::unique_ptr<Maps> chain = std::make_unique<StoredMaps<Value>>(source_, std::span<const Index>(),
                                                                    findings.counts, &findings.magnitudes);
  if (subject_.multiplier != 1 || !subject_.factors.empty()) {
    std::vector<std::unique_ptr<Maps>> factors;
    for (const dataset::Factor& factor : subject_.factors) factors.push_back(maps_of(factor, findings));
    chain = std::make_unique<ProductMaps>(std::move(chain), subject_.multiplier, std::move(factors));
  }
  if (subject_.layers) {
    chain = std::make_unique<ColumnMaps>(
        std::move(chain), subject_.thickness ? maps_of(*subject_.thickness, findings) : nullptr, subject_,
        block);
  }
  return subject_.regridding ? regridded(std::move(chain), *subject_.regridding) : std::move(chain);
}

template std::unique_ptr<Maps> OpenSubject::maps<float>(const Shape&, Findings&);
template std::unique_ptr<Maps> OpenSubject::maps<double>(const Shape&, Findings&);

}  // namespace eofkit::read
