#include "dataset/grid/grid_match.hpp"

#include <cmath>
#include <map>

#include "cf/sphere.hpp"
#include "core/text.hpp"
#include "dataset/grid/cell_values.hpp"
#include "regrid/points/sorted_axis.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;
using cf::tolerance_at;

constexpr Index absent = GridMatch::absent;

bool is_cyclic(Role role) { return role == Role::longitude || role == Role::rotated_longitude; }

/// The selected entries of an axis.
struct Entries {
  Role role = Role::other;
  std::string name;
  std::vector<Index> indices;
  std::vector<double> values;         ///< Empty if the axis has no coordinate.
  std::vector<std::string> stations;  ///< Their names, for all of the axis, if it has those.
  bool has_places = false;
  bool is_regridded = false;

  Entries(const Field& field, const View& view, Index position) {
    const Axis& axis = field.grid.axes[position];
    role = axis.role;
    name = axis.dimension.empty() ? "row" : base_name(axis.dimension);
    const Variable* coordinate = view.schema().coordinate(axis.dimension);
    const std::vector<double> all =
        role == Role::other && coordinate != nullptr ? view.values(*coordinate) : axis.centres;
    indices = field.kept_indices(position);
    has_places = !field.grid.latitude.empty();
    stations = view.names_along(axis.dimension);
    for (std::size_t i = 0; i < indices.size() && !all.empty(); ++i)
      values.push_back(axis.levels.factor * all[indices[i]] + 0.0);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) values.clear();
  }

  [[nodiscard]] std::string describe() const {
    const std::string count = counted(std::ssize(indices), "point");
    return values.empty() ? count : fmt::format("{} from {:g} to {:g}", count, values.front(), values.back());
  }
};

/// Tables of other years have other stations, or another order. Empty if the names do not settle it.
std::vector<Index> indices_by_name(const Entries& source, const Entries& target) {
  if (source.stations.empty() || target.stations.empty()) return {};
  std::map<std::string_view, Index> places;
  for (const Index index : source.indices) {
    if (!places.emplace(source.stations[index], index).second) return {};
  }
  std::vector<Index> indices;
  for (const Index index : target.indices) {
    const auto found = places.find(target.stations[index]);
    indices.push_back(found == places.end() ? absent : found->second);
  }
  if (std::ranges::count(indices, absent) < std::ssize(indices)) return indices;
  if (source.has_places && target.has_places) return {};
  throw input_error("it has none of the modes' stations, such as '{}'. Give them the same names.",
                    target.stations[target.indices[0]]);
}

std::vector<Index> indices_for(const Entries& source, const Entries& target, const GridMatching& matching) {
  if (std::vector<Index> named = indices_by_name(source, target); !named.empty()) return named;
  const bool is_placed = cf::is_geographic(target.role) || (source.has_places && target.has_places);
  const auto refusal = [&](const std::string& detail) {
    return input_error("its {} has {}, and that of {} {}{}. {}", source.name, source.describe(),
                       matching.target_name, target.describe(), detail,
                       target.role == Role::vertical ? "Levels are not interpolated."
                       : is_placed                   ? phrase("Add <regrid true> to take it onto their grid.")
                                                     : "Select the same entries.");
  };
  const auto are_equal = [](double a, double b) { return std::abs(a - b) <= tolerance_at(a); };
  const bool are_single =
      target.role == Role::other && source.indices.size() == 1 && target.indices.size() == 1;
  if (are_single || source.values.empty() || target.values.empty() ||
      std::ranges::equal(source.values, target.values, are_equal)) {
    if (source.indices.size() != target.indices.size()) throw refusal("");
    return source.indices;
  }
  const regrid::SortedAxis sorted(source.values, is_cyclic(source.role), source.indices);
  const bool must_be_dense =
      target.role != Role::other && target.role != Role::vertical && !matching.may_skip;
  std::vector<Index> indices;
  for (std::size_t i = 0; i < target.values.size(); ++i) {
    const double value = target.values[i];
    const regrid::Stencil stencil = sorted.stencil_at(value);
    const bool is_beyond = stencil.first == regrid::Stencil::nowhere;
    if (stencil.share > 0 || (is_beyond && target.role == Role::vertical))
      throw refusal(fmt::format(", of which it lacks {:g}", value));
    if (must_be_dense && i > 0 && std::abs(value - target.values[i - 1]) < 180 &&
        sorted.has_entry_between(target.values[i - 1], value))
      throw refusal(", which is coarser");
    indices.push_back(is_beyond ? absent : stencil.first);
  }
  if (std::ranges::count(indices, absent) == std::ssize(indices)) throw refusal(", and they do not overlap");
  return indices;
}

/// By role, then by name, and then in order.
std::vector<Index> pair_axes(std::span<const Entries> source, std::span<const Entries> target) {
  std::vector<Index> partners(target.size(), absent);
  const auto pair_where = [&](const auto& correspond) {
    for (std::size_t d = 0; d < target.size(); ++d) {
      for (Index s = 0; s < std::ssize(source) && partners[d] == absent; ++s) {
        if (source[s].is_regridded || target[d].is_regridded) continue;
        if (std::ranges::count(partners, s) == 0 && correspond(source[s], target[d])) partners[d] = s;
      }
    }
  };
  pair_where([](const Entries& a, const Entries& b) { return a.role != Role::other && a.role == b.role; });
  // Nominal degrees have a role in a cut-out where they are true, and none in the whole grid.
  pair_where([](const Entries& a, const Entries& b) {
    return (a.role == Role::other || b.role == Role::other) && a.name == b.name;
  });
  pair_where([](const Entries& a, const Entries& b) {
    return a.role == Role::other && b.role == Role::other && a.indices.size() > 1 && b.indices.size() > 1;
  });
  return partners;
}

/// Where latitude and longitude are no axes, the axes can agree although the places do not.
void check_places(const Field& source, const View& source_view, const Field& target, const View& target_view,
                  const GridMatch& match) {
  const Shape strides = strides_of(source.grid.shape());
  for (const auto member : {&Grid::latitude, &Grid::longitude}) {
    if ((source.grid.*member).empty() || (target.grid.*member).empty()) continue;
    const CellValues own = cell_values(source.grid, source_view, source_view[source.grid.*member]);
    const CellValues saved = cell_values(target.grid, target_view, target_view[target.grid.*member]);
    const BlockGrid blocks = saved.blocks();
    for (Index block = 0; block < blocks.count(); ++block) {
      const Box box = blocks.box(block);
      Offsets offsets;
      for (std::size_t d = 0; d < box.size(); ++d) {
        const GridMatch::TargetAxis& axis = match.axes[d];
        offsets.push_back(offsets_of(box[d]));
        for (Index& offset : offsets.back()) {
          const Index index = axis.source == absent ? 0 : axis.indices[offset];
          offset = index == absent ? -volume(source.grid.shape())
                                   : index * strides[std::max<Index>(0, axis.source)];
        }
      }
      std::vector<Index> points = sums_of_offsets(offsets);
      std::vector<double> expected = saved.read(box);
      std::vector<bool> is_present;
      for (const Index point : points) is_present.push_back(point >= 0);
      keep_flagged(points, is_present);
      keep_flagged(expected, is_present);
      for_each_point(own, source.grid.shape(), points, [&](Index i, double value) {
        if (!(cf::degrees_apart(value, expected[i]) > 10 * tolerance_at(value))) return;
        throw input_error(
            "its {} is {:g} at {}, where the modes have {:g}. Add <regrid true> to take it onto their grid.",
            source.grid.*member, value, source.grid.describe_point(points[i]), expected[i]);
      });
    }
  }
}

std::vector<Entries> entries_of(const Field& field, const View& view, std::span<const Index> plane) {
  std::vector<Entries> all;
  for (Index d = 0; d < std::ssize(field.grid.axes); ++d) all.emplace_back(field, view, d);
  for (const Index d : plane) all[d].is_regridded = true;
  return all;
}

}  // namespace

GridMatch match_grids(const Field& source, const Field& target, const GridMatching& matching) {
  const View source_view = source.open_grid();
  const View target_view = target.open_grid();
  const std::vector<Entries> own = entries_of(source, source_view, matching.source_plane);
  const std::vector<Entries> saved = entries_of(target, target_view, matching.target_plane);
  const bool regrids = !matching.source_plane.empty();
  const std::vector<Index> partners = pair_axes(own, saved);
  const auto other_axes = [&](const Entries& odd, const char* whose) {
    const auto points_of = [](const Field& field) {
      return describe_shape(without_axis(field.variable, field.sample_axis.position));
    };
    return input_error("its points are {} and those of {} {}: only {} the axis {}. {}", points_of(source),
                       matching.target_name, points_of(target), whose, odd.name,
                       odd.role == Role::vertical
                           ? phrase("Choose one level with <level>, or data with the same levels.")
                       : regrids || (odd.role == Role::other && !odd.has_places)
                           ? phrase("Choose one entry with <isel>, or data with the same axes.")
                           : phrase("Add <regrid true> to take it onto their grid."));
  };

  GridMatch match;
  for (std::size_t d = 0; d < saved.size(); ++d) {
    if (partners[d] == absent && !saved[d].is_regridded && saved[d].indices.size() > 1)
      throw other_axes(saved[d], "they have");
  }
  for (Index s = 0; s < std::ssize(own); ++s) {
    const bool is_used = own[s].is_regridded || std::ranges::count(partners, s) > 0;
    if (!is_used && own[s].indices.size() > 1) throw other_axes(own[s], "it has");
    match.fixed.push_back(is_used ? absent : own[s].indices[0]);
  }
  for (std::size_t d = 0; d < saved.size(); ++d) {
    GridMatch::TargetAxis& axis = match.axes.emplace_back();
    axis.source = partners[d];
    if (axis.source == absent) continue;
    const std::vector<Index> indices = indices_for(own[axis.source], saved[d], matching);
    axis.indices.assign(target.grid.axes[d].length, absent);
    for (std::size_t i = 0; i < indices.size(); ++i) axis.indices[saved[d].indices[i]] = indices[i];
  }
  if (!regrids) check_places(source, source_view, target, target_view, match);
  return match;
}

}  // namespace eofkit::dataset
