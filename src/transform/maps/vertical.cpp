// --vertical: the integral or the mean over the layers of each column.

#include <atomic>
#include <cmath>
#include <numbers>

#include "core/vectorised.hpp"
#include "dataset/weights/layers.hpp"
#include "transform/maps/transform_list.hpp"

namespace eofkit::transform {
namespace {

/// Which layers each column has, so that a step that lacks one can be told from the sea floor. A set of
/// layers is known by the sum of their marks. Most fields have the same set in a column at all times, and are
/// read once. Others are read again, when each column's fullest set is known. Shared by a rank's threads.
class LayerCensus {
 public:
  static constexpr double bytes_per_column = 2;

  LayerCensus(Index columns, Index layers)
      : fullest_(columns), largest_mark_(std::floor(65535 / real(layers))) {}

  /// Whole and positive, and unlike enough for sets of one size to differ.
  [[nodiscard]] double mark(Index layer) const {
    return std::max(1.0, std::floor(largest_mark_ * (1 - std::fmod(real(layer) * std::numbers::phi, 1) / 4)));
  }

  /// Takes note of a column's set at some step, and returns whether no fuller one is known. If that is news,
  /// it goes in any `notes` too.
  [[nodiscard]] bool is_whole(Index column, double marks, std::vector<Index>* notes) {
    const auto own = static_cast<std::uint16_t>(std::min(marks, 65535.0));
    const std::atomic_ref fullest(fullest_[column].marks);
    std::uint16_t known = fullest.load(std::memory_order_relaxed);
    while (known < own && !fullest.compare_exchange_weak(known, own, std::memory_order_relaxed)) {
    }
    const bool is_first_uneven = known != 0 && known != own && !is_uneven_.load(std::memory_order_relaxed);
    if (is_first_uneven) is_uneven_.store(true, std::memory_order_relaxed);
    if (notes != nullptr && (own > known || is_first_uneven)) notes->push_back(column * 65536 + own);
    return own >= known;
  }

  void recall(std::span<const Index> notes) {
    for (const Index note : notes) (void)is_whole(note / 65536, real(note % 65536), nullptr);
  }

  /// Collective. Shares what is known, and returns whether any column has had several sets.
  [[nodiscard]] bool settle(const parallel::Communicator& comm) {
    constexpr Index piece = mebibyte;
    for (Index first = 0; first < std::ssize(fullest_); first += piece) {
      const std::span all = std::span(fullest_).subspan(first, std::min(piece, std::ssize(fullest_) - first));
      const std::vector own(all.begin(), all.end());
      comm.all_merge(all);
      if (!std::ranges::equal(own, all, [](Fullest here, Fullest anywhere) {
            return here.marks == 0 || here.marks == anywhere.marks;
          }))
        is_uneven_ = true;
    }
    return comm.sum<Index>(is_uneven_ ? 1 : 0) > 0;
  }

 private:
  struct Fullest {
    std::uint16_t marks = 0;
    void merge(Fullest other) { marks = std::max(marks, other.marks); }
  };

  std::vector<Fullest> fullest_;
  double largest_mark_;
  std::atomic<bool> is_uneven_ = false;
};

/// The thickness of each cell, from the product of some variables or from a formula's surfaces.
class ThicknessStage final : public MapStage {
 public:
  ThicknessStage(MapStages terms, std::span<const Operand> operands, const dataset::Layers& layers)
      : terms_(std::move(terms)), operands_(operands), layers_(layers) {}

  void load(Range columns, const Box& box) override {
    levels_ = box[layers_.axis];
    line_ = strides_of(shape_of(box))[layers_.axis];
    map_.resize(volume(box));
    if (layers_.formula && columns == loaded_ && without(box, layers_.axis) == surface_) return;
    loaded_ = columns;
    surface_ = without(box, layers_.axis);
    for (std::size_t i = 0; i < terms_.size(); ++i)
      terms_[i]->load(columns, !layers_.formula       ? box
                               : operands_[i].varying ? surface_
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

  void rest() override {
    map_ = std::vector<double>();
    loaded_ = {};
  }

 private:
  MapStages terms_;
  std::span<const Operand> operands_;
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
  VerticalStage(std::unique_ptr<MapStage> input, std::unique_ptr<MapStage> thickness,
                const dataset::Field& source, const dataset::Layers& layers, bool averages,
                Index levels_at_once, LayerCensus& census)
      : input_(std::move(input)),
        thickness_(std::move(thickness)),
        source_(source),
        layers_(layers),
        census_(census),
        averages_(averages),
        levels_at_once_(levels_at_once),
        strides_(strides_of(without(source.grid.shape(), layers.axis))) {}

  void load(Range columns, const Box& box) override {
    expect(columns, box);
    first_ = columns.begin;
    points_ = volume(box);
    offsets_ = box_offsets(box, strides_);
    for (std::vector<double>* sums : {&sums_, &depths_, &marks_}) sums->assign(columns.size() * points_, 0);
    if (layers_.cuts_by_sum) tops_.assign(sums_.size(), 0);
    const Index count = std::ssize(layers_.thicknesses);
    for (Index first = 0; first < count; first += levels_at_once_) {
      const Box slice = with(box, layers_.axis, intersect({first, first + levels_at_once_}, {0, count}));
      const Range levels = source_.selection.points.hull(slice)[layers_.axis];
      if (!levels.empty()) add_levels(columns, with(box, layers_.axis, levels));
    }
  }

  bool expect(Range columns, const Box& box) override {
    return input_->expect(columns, with(box, layers_.axis, Range{0, std::ssize(layers_.thicknesses)}));
  }

  std::span<double> map(Index column) override {
    const Index start = (column - first_) * points_;
    Index i = start;
    for_each_offset(offsets_, [&](Index point) {
      sums_[i] = depths_[i] > 0 && census_.is_whole(point, marks_[i], notes_)
                     ? sums_[i] / (averages_ ? depths_[i] : 1)
                     : NAN;
      ++i;
    });
    return std::span(sums_).subspan(start, points_);
  }

  void rest() override {
    for (std::vector<double>* sums : {&sums_, &depths_, &marks_, &tops_}) *sums = std::vector<double>();
  }
  void note_in(std::vector<Index>* notes) override { notes_ = notes; }
  void recall(std::span<const Index> notes) override { census_.recall(notes); }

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
    input_->load(columns, box);
    if (thickness_) thickness_->load(columns, box);
    for (Index column = columns.begin; column < columns.end; ++column) {
      const std::span<const double> values = input_->map(column);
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

  std::unique_ptr<MapStage> input_;
  std::unique_ptr<MapStage> thickness_;  ///< Null unless it varies by cell.
  const dataset::Field& source_;
  const dataset::Layers& layers_;
  LayerCensus& census_;
  std::vector<Index>* notes_ = nullptr;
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

/// Its operands are the variables of the layers. A formula's have no levels.
class CollapseLevels final : public Transform {
 public:
  CollapseLevels(dataset::Layers layers, bool averages, dataset::Field columns)
      : layers_(std::move(layers)), averages_(averages), columns_(std::move(columns)) {}

  [[nodiscard]] const dataset::Field* output() const override { return &columns_; }
  [[nodiscard]] std::string units(const std::string& input) const override {
    return averages_ ? input : cf::product_of(input, layers_.units);
  }
  [[nodiscard]] Reach reach(const Reach& input) const override {
    return {without(input.block, layers_.axis), input.source_points, input.steps};
  }
  /// Two maps for the thickness, and three sums for each column and step.
  [[nodiscard]] double stage_bytes(const Shape& block, double points, double values) const override {
    return 16 * points + 24 * values / real(block[layers_.axis]);
  }
  [[nodiscard]] double open_bytes() const override {
    return LayerCensus::bytes_per_column * real(volume(columns_.grid.shape()) + 2 * mebibyte);
  }

  void record(Attributes& attributes) const override {
    if (has_range())
      attributes.set("layer_range", ValueType::float64, {layers_.range.low, layers_.range.high});
  }

  void check_against(const Attributes& recorded, Journal& journal) const override {
    const std::vector<double> range = recorded.numbers("layer_range");
    if (range.size() != 2 || !has_range()) return;
    const cf::Interval own = layers_.range;
    const double difference =
        (std::abs(own.low - range[0]) + std::abs(own.high - range[1])) / (range[1] - range[0]);
    const std::string text =
        fmt::format("layers run from {:g} to {:g} {}, and those of the modes from {:g} to {:g}.", own.low,
                    own.high, layers_.units, range[0], range[1]);
    // Bottoms differ a little from model to model.
    if (difference > 0.2) throw input_error("its {} Use data, or <level>, with the same range.", text);
    if (difference > 0.01) journal.notice("The data's " + text);
  }

  [[nodiscard]] OpenTransform open(const dataset::Field& field, const Shape& block) const override {
    const auto census =
        std::make_shared<LayerCensus>(volume(columns_.grid.shape()), std::ssize(layers_.thicknesses));
    const auto stage = [this, &field, census, levels = block[layers_.axis]](std::unique_ptr<MapStage> input,
                                                                            MapStages terms) {
      auto thickness = layers_.vary_by_cell()
                           ? std::make_unique<ThicknessStage>(std::move(terms), operands, layers_)
                           : nullptr;
      return std::make_unique<VerticalStage>(std::move(input), std::move(thickness), field, layers_,
                                             averages_, levels, *census);
    };
    const auto lacked_layers = [&field, census](const parallel::Communicator& comm) {
      return !census->settle(comm) ? ""
                                   : phrase(
                                         "Some columns of {} lack layers that they have at other times. "
                                         "There the column is a gap.",
                                         field.variable.name);
    };
    return {stage, lacked_layers};
  }

 private:
  [[nodiscard]] bool has_range() const { return std::isfinite(layers_.range.high - layers_.range.low); }

  dataset::Layers layers_;
  bool averages_;
  dataset::Field columns_;
};

Operand thickness_operand(const dataset::Field& source, const dataset::Layers& layers,
                          const std::string& name, const TransformRequest& request) {
  const std::optional<Index> lacked_axis = layers.formula ? std::optional(layers.axis) : std::nullopt;
  if (source.schema.find(name)->axis_of(source.variable.dimensions[source.sample_axis.position]))
    return request.varying_operand(source, request.paths, name, lacked_axis);
  // A file of --grid is averaged over time, unless it has a step for each of the data's.
  const dataset::VariableFiles lent =
      dataset::find_variables(request.comm, request.input.grids, std::array{name})[0];
  if (lent.steps > 1 && lent.steps * std::ssize(source.timeline.members) >= source.columns())
    return request.varying_operand(source, lent.paths, name, lacked_axis);
  return {name};
}

}  // namespace

/// It narrows the source's selection to the layers that count, so no step before it may change the grid.
void collapse_levels(TransformedField& transformed, const TransformRequest& request) {
  dataset::Field& source = transformed.source;
  const Vertical vertical = request.preparation.vertical;
  if (vertical == Vertical::none || (request.input.variables.size() > 1 && !dataset::level_axis(source)))
    return;
  const dataset::Layers layers = request.comm.from_root([&] {
    return about(source.subject(),
                 [&] { return dataset::layers_within(source, request.input.level, request.journal); });
  });
  request.journal.info("Taking the {} of {} over {}.", vertical == Vertical::mean ? "mean" : "integral",
                       transformed.name(), layers.description);
  std::vector<Operand> terms;
  for (const std::string& name : layers.variables)
    terms.push_back(thickness_operand(source, layers, name, request));
  dataset::Field columns = request.comm.agree(
      [&] { return about(source.subject(), [&] { return dataset::collapse(source, layers); }); });
  const auto collapse =
      std::make_shared<CollapseLevels>(layers, vertical == Vertical::mean, std::move(columns));
  collapse->operands = std::move(terms);
  transformed.append(collapse);
}

}  // namespace eofkit::transform
