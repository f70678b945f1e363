#include "results/report/maps.hpp"

#include <cmath>

#include "core/stop.hpp"
#include "dataset/views/values.hpp"
#include "results/axes/map_axes.hpp"
#include "results/report/layers.hpp"

namespace eofkit::html {

NLOHMANN_JSON_SERIALIZE_ENUM(Coding, {{Coding::signed_mean, "signed_mean"},
                                      {Coding::positive_mean, "positive_mean"},
                                      {Coding::p_value, "p_value"},
                                      {Coding::share, "share"}})

namespace {

/// Layers are left out before maps get coarser than this, which is 2° for a globe.
constexpr Index least_map_cells = 16'200;
constexpr Index most_layers = 500;

/// Merges the points of a stack's patterns into the cells of the layers that are shown.
class PatternReader {
 public:
  PatternReader(const dataset::View& view, const Stack& stack, const dataset::Field& field,
                const Plane& plane, const Layout& layout, const Layers& layers)
      : stack_(view[stack.variable]),
        array_(view.open(stack.variable)),
        subtract_(stack.subtracted.empty() ? nullptr : &view[stack.subtracted]),
        subtracted_(subtract_ == nullptr ? nullptr : view.open(stack.subtracted)),
        takes_largest_(stack.coding == Coding::p_value),
        blocks_(BlockGrid::of_size(field.grid.shape(), 64 * kibibyte)),
        strides_(field.grid.axes.size()),
        places_(plane.places),
        layout_(layout),
        layers_(layers) {
    std::vector<Index> axes = layers.axes();
    axes.insert(axes.end(), plane.axes.begin(), plane.axes.end());
    Index stride = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); stride *= field.grid.axes[*axis++].length)
      strides_[*axis] = stride;
  }

  /// Layers × cells: the plain mean of each cell's valid points or their largest p-value, or else NaN.
  [[nodiscard]] std::vector<double> merged(Index map) const {
    std::vector<double> sums(layers_.shown() * layout_.cells);
    std::vector<std::uint32_t> counts(sums.size());
    for (Index block = 0; block < blocks_.count(); ++block) {
      throw_if_stopped();
      const Box box = blocks_.box(block);
      const Box in_stack = results::box_of_map(stack_, map, box);
      std::vector<double> values = dataset::read_values(*array_, stack_, in_stack);
      if (subtracted_)
        std::ranges::transform(values, dataset::read_values(*subtracted_, *subtract_, in_stack),
                               values.begin(), std::minus());
      Offsets offsets;
      for (std::size_t d = 0; d < box.size(); ++d) offsets.push_back(offsets_of(box[d], strides_[d]));
      auto next = values.begin();
      Range layer;  // Of offsets.
      Index position = -1;
      for_each_offset(offsets, [&](Index offset) {
        const double value = *next++;
        if (!layer.contains(offset)) {
          layer = {offset / places_ * places_, (offset / places_ + 1) * places_};
          position = layers_.position_of(offset / places_);
        }
        const Index cell = position < 0 || std::isnan(value) ? -1 : layout_.cell_of(offset - layer.begin);
        if (cell < 0) return;
        const Index i = position * layout_.cells + cell;
        sums[i] = takes_largest_ ? std::max({sums[i], value, least_p_value}) : sums[i] + value;
        counts[i] = takes_largest_ ? 1 : counts[i] + 1;
      });
    }
    std::ranges::transform(sums, counts, sums.begin(), std::divides());
    return sums;
  }

 private:
  const Variable& stack_;
  std::shared_ptr<const io::Array> array_;
  const Variable* subtract_;
  std::shared_ptr<const io::Array> subtracted_;
  bool takes_largest_;
  BlockGrid blocks_;
  Shape strides_;  ///< For each axis of the grid. They give a point the offset layer × places + place.
  Index places_;
  const Layout& layout_;
  const Layers& layers_;
};

/// From 1 to 255 once it is rounded. `least` and `largest` are the magnitudes of the value's map.
double code_of(double value, Coding coding, double least, double largest) {
  if (coding == Coding::share)
    return value <= 0 ? 1 : value >= 1 ? 255 : std::clamp(1 + 254 * value, 2.0, 254.0);
  if (coding == Coding::signed_mean)
    return value == 0 ? 128 : 128 + 127 * std::copysign(std::sqrt(std::abs(value) / largest), value);
  return value > least ? 1 + 254 * std::log(value / least) / std::log(largest / least) : 1;
}

Json describe_pattern(std::span<const double> values, Coding coding, Index layers) {
  const Index cells = std::ssize(values) / layers;
  std::vector<double> least(layers, NAN);
  std::vector<double> largest(layers);
  std::vector<std::uint8_t> codes;
  codes.reserve(values.size());
  for (Index layer = 0; layer < layers; ++layer) {
    const std::span<const double> map = values.subspan(layer * cells, cells);
    for (const double value : map) {
      least[layer] = std::fmin(least[layer], std::abs(value));
      largest[layer] = std::fmax(largest[layer], std::abs(value));
    }
    for (const double value : map) {
      const double code = std::isnan(value) ? 0 : code_of(value, coding, least[layer], largest[layer]);
      codes.push_back(std::isnan(code) ? 0 : static_cast<std::uint8_t>(std::lround(code)));
    }
  }
  Json pattern = {{"codes", base64(codes)}};
  if (coding != Coding::share) pattern["largest"] = largest;
  if (coding != Coding::share && coding != Coding::signed_mean) pattern["least"] = least;
  return pattern;
}

/// Maps are read by position, so all must have the shape of the one that gave the grid.
void check_stacks(const Schema& schema, const MappedField& mapped) {
  const Variable& model = *schema.find(mapped.grid->variable.name);
  for (const Stack& stack : mapped.stacks) {
    for (const std::string& name : {stack.variable, stack.subtracted}) {
      if (name.empty()) continue;
      const Variable* found = schema.find(name);
      if (found == nullptr || found->shape != model.shape || found->dimensions != model.dimensions)
        throw results::incomplete(name);
    }
  }
}

}  // namespace

Json describe_maps(const dataset::View& view, const MappedField& mapped, const Frames& frames,
                   const MapAllowance& allowance, std::vector<std::string>& reductions,
                   const Journal& journal) {
  check_stacks(view.schema(), mapped);
  const dataset::Field& field = *mapped.grid;
  const std::string name = clipped(mapped.side.empty() ? mapped.name : mapped.side + " " + mapped.name);
  const Plane plane = plane_of(field);
  const Index patterns = std::ssize(mapped.stacks) * std::ssize(allowance.modes) * std::ssize(frames.shown());
  const Index room = std::min(allowance.bytes / patterns, most_pattern_cells);
  const Layers layers(
      field, plane,
      std::clamp<Index>(std::min(room / std::min(plane.places, least_map_cells), allowance.maps / patterns),
                        1, most_layers));
  const Index position_bytes = plane.is_placed || plane.axes.size() < 2 ? bytes_per_position : 0;
  const Layout layout = lay_out(field, plane,
                                std::min(allowance.bytes / (patterns * layers.shown() + position_bytes),
                                         most_pattern_cells / layers.shown()));
  if (layout.is_reduced) {
    reductions.push_back(fmt::format("The {} points in each map of {} are averaged into {} cells.",
                                     plane.places, name, layout.cells));
  }
  if (layers.shown() < layers.total())
    reductions.push_back(fmt::format("Of the {} layers of {}, {} {} shown.", layers.total(), name,
                                     layers.shown(), layers.shown() == 1 ? "is" : "are"));

  Json stacks = Json::array();
  Index drawn = 0;
  for (const Stack& stack : mapped.stacks) {
    const PatternReader reader(view, stack, field, plane, layout, layers);
    Json all = Json::array();
    for (const Index mode : allowance.modes) {
      for (const Index frame : frames.shown()) {
        journal.progress("drawing", real(drawn++) / real(patterns));
        all.push_back(
            describe_pattern(reader.merged(mode * frames.total() + frame), stack.coding, layers.shown()));
      }
    }
    stacks.push_back({{"key", stack.key}, {"coding", stack.coding}, {"patterns", std::move(all)}});
  }
  const std::vector<double> used = field.variable.attributes.numbers("points");
  Json description = {{"name", clipped(mapped.name)},
                      {"side", mapped.side},
                      {"units", clipped(mapped.units, 60)},
                      {"points", used.empty() ? Json() : Json(used[0])},
                      {"cells", layout.cells},
                      {"isMerged", layout.is_reduced},
                      {"layout", layout.description},
                      {"layers", layers.describe(field, mapped.level_shares, allowance.modes)}};
  description["stacks"] = std::move(stacks);
  return description;
}

}  // namespace eofkit::html
