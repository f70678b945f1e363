#include "results/report/maps.hpp"

#include <cmath>

#include "core/stop.hpp"
#include "dataset/views/values.hpp"
#include "results/axes/map_axes.hpp"
#include "results/report/layers.hpp"

namespace eofkit::html {
namespace {

/// Layers are left out before maps get coarser than this, which is 2° for a globe.
constexpr Index least_map_cells = 16'200;

/// Averages patterns into the cells of the layers that are shown.
class PatternReader {
 public:
  /// Any patterns to `subtract` are on the same grid.
  PatternReader(const dataset::Field& field, const dataset::Field* subtract, const Plane& plane,
                const Layout& layout, const Layers& layers)
      : stack_(field.variable),
        array_(field.open_array(field.files[0])),
        subtract_(subtract),
        subtracted_(subtract == nullptr ? nullptr : subtract->open_array(subtract->files[0])),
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

  /// Layers × cells: the plain mean of each cell's valid points, or NaN.
  [[nodiscard]] std::vector<double> means(Index mode) const {
    std::vector<double> sums(layers_.shown() * layout_.cells);
    std::vector<std::uint32_t> counts(sums.size());
    for (Index block = 0; block < blocks_.count(); ++block) {
      throw_if_stopped();
      const Box box = blocks_.box(block);
      const Box in_stack = results::box_of_map(stack_, mode, box);
      std::vector<double> values = dataset::read_values(*array_, stack_, in_stack);
      if (subtracted_)
        std::ranges::transform(values, dataset::read_values(*subtracted_, subtract_->variable, in_stack),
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
        sums[position * layout_.cells + cell] += value;
        ++counts[position * layout_.cells + cell];
      });
    }
    std::ranges::transform(sums, counts, sums.begin(), std::divides());
    return sums;
  }

 private:
  const Variable& stack_;
  std::shared_ptr<const io::Array> array_;
  const dataset::Field* subtract_;
  std::shared_ptr<const io::Array> subtracted_;
  BlockGrid blocks_;
  Shape strides_;  ///< For each axis of the grid. They give a point the offset layer × places + place.
  Index places_;
  const Layout& layout_;
  const Layers& layers_;
};

Json describe_pattern(std::span<const double> means, Index layers) {
  const Index cells = std::ssize(means) / layers;
  std::vector<double> largest(layers);
  std::vector<std::uint8_t> codes;
  codes.reserve(means.size());
  for (Index layer = 0; layer < layers; ++layer) {
    const std::span<const double> map = means.subspan(layer * cells, cells);
    for (const double value : map) largest[layer] = std::fmax(largest[layer], std::abs(value));
    for (const double value : map) {
      const double t = value == 0 ? 0 : std::copysign(std::sqrt(std::abs(value) / largest[layer]), value);
      codes.push_back(std::isnan(t) ? 0 : static_cast<std::uint8_t>(std::lround(128 + 127 * t)));
    }
  }
  return {{"largest", largest}, {"codes", base64(codes)}};
}

}  // namespace

Json describe_maps(const results::SavedModes& saved, const results::SavedVariable& variable,
                   const MapAllowance& allowance, std::vector<std::string>& reductions,
                   const Journal& journal) {
  const dataset::Field& field = *variable.patterns;
  const std::string name = clipped(base_name(variable.name));
  const Plane plane = plane_of(field);
  const Index room = std::min(allowance.bytes / allowance.stacks, most_pattern_cells);
  const Layers layers(field, plane,
                      std::clamp<Index>(room / std::min(plane.places, least_map_cells), 1, allowance.layers));
  const Index position_bytes = plane.is_placed || plane.axes.size() < 2 ? bytes_per_position : 0;
  const Layout layout =
      lay_out(field, plane,
              std::min(allowance.bytes / (allowance.stacks * layers.shown() + position_bytes),
                       most_pattern_cells / layers.shown()));
  if (layout.is_reduced) {
    reductions.push_back(fmt::format("The {} points in each map of {} are averaged into {} cells.",
                                     plane.places, name, layout.cells));
  }
  if (layers.shown() < layers.total())
    reductions.push_back(fmt::format("Of the {} layers of {}, {} {} shown.", layers.total(), name,
                                     layers.shown(), layers.shown() == 1 ? "is" : "are"));

  Index drawn = 0;
  const auto patterns = [&](const dataset::Field& maps, const dataset::Field* subtract) {
    const PatternReader reader(maps, subtract, plane, layout, layers);
    Json all = Json::array();
    for (Index mode = 0; mode < allowance.modes; ++mode) {
      journal.progress("drawing", real(drawn++) / real(allowance.stacks));
      all.push_back(describe_pattern(reader.means(mode), layers.shown()));
    }
    return all;
  };
  const std::vector<double> used = variable.attributes().numbers("points");
  Json description = {
      {"name", name},
      {"units", saved.terms().has_scale ? "standard deviations" : clipped(variable.units, 60)},
      {"points", used.empty() ? Json() : Json(used[0])},
      {"cells", layout.cells},
      {"layout", layout.description},
      {"layers", layers.describe(variable, allowance.modes)}};
  description["patterns"] = patterns(field, nullptr);
  if (variable.compared) {
    description["saved"] = patterns(*variable.compared, nullptr);
    description["differences"] = patterns(field, variable.compared.get());
  }
  return description;
}

}  // namespace eofkit::html
