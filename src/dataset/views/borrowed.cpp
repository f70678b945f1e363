#include "dataset/views/borrowed.hpp"

#include <cmath>
#include <set>

#include "cf/ranges.hpp"
#include "cf/sphere.hpp"
#include "core/text.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;

struct GridDimension {
  std::string name;
  Index length = 0;
  Role role = Role::other;
  std::vector<double> centres;     ///< With a role. Levels are in metres or hPa.
  std::vector<double> numbers;     ///< The coordinate, without one.
  std::vector<std::string> names;  ///< Such as those of stations.
};

GridDimension dimension_of(const View& view, const Variable& variable, Index axis) {
  GridDimension dimension{variable.dimensions[axis], variable.shape[axis]};
  dimension.names = view.names_along(dimension.name);
  const Variable* coordinate = view.schema().coordinate(dimension.name);
  if (coordinate == nullptr || coordinate->shape[0] != dimension.length) return dimension;
  dimension.role = cf::role_of(*coordinate).role;
  (dimension.role == Role::other ? dimension.numbers : dimension.centres) = view.values(*coordinate);
  const double factor =
      dimension.role == Role::vertical ? cf::level_scale(*coordinate, dimension.centres).factor : 1;
  for (double& centre : dimension.centres) centre *= factor;
  return dimension;
}

/// For each of the field's entries along an axis, the other file's with the same coordinate.
std::vector<Index> match_by_value(const GridDimension& own, const GridDimension& other) {
  const auto key = [&](double centre) {
    return own.role == Role::longitude ? cf::seamless_turn.offset_of(centre) : centre;
  };
  std::multimap<double, Index> places;
  for (Index i = 0; i < other.length; ++i) {
    if (!std::isnan(other.centres[i])) places.emplace(key(other.centres[i]), i);
  }
  std::vector<Index> picks;
  for (const double centre : own.centres) {
    const double slack = 1e-4 + 1e-6 * std::abs(centre);
    const auto found = places.lower_bound(key(centre) - slack);
    if (found == places.end() || !(found->first <= key(centre) + slack)) {
      throw input_error("its {} lacks the field's {} {:g}, so it is on another grid. Regrid it.", other.name,
                        base_name(own.name), centre);
    }
    picks.push_back(found->second);
  }
  return picks;
}

/// The place of each of `own` in `other`, or -1. Empty if `other` has a label twice.
template <class Label>
std::vector<Index> places_of_labels(const std::vector<Label>& own, const std::vector<Label>& other) {
  std::map<Label, Index> places;
  for (Index i = 0; i < std::ssize(other); ++i) {
    if (!places.emplace(other[i], i).second) return {};
  }
  std::vector<Index> picks;
  for (const Label& label : own) {
    const auto found = places.find(label);
    picks.push_back(found == places.end() ? -1 : found->second);
  }
  return picks;
}

/// As match_by_value, or empty if labels do not settle it. Numbers may merely count, from 0 or from 1, so
/// they hold only if both files have the same ones.
std::vector<Index> match_by_label(const GridDimension& own, const GridDimension& other) {
  if (!own.names.empty() && !other.names.empty()) {
    std::vector<Index> picks = places_of_labels(own.names, other.names);
    if (const auto lacking = std::ranges::find(picks, -1); lacking != picks.end()) {
      throw input_error("it lacks the field's {} '{}'. Give both the same names.", base_name(own.name),
                        own.names[lacking - picks.begin()]);
    }
    return picks;
  }
  const auto has_gaps = [](const GridDimension& one) {
    return std::ranges::any_of(one.numbers, [](double number) { return std::isnan(number); });
  };
  if (own.numbers == other.numbers || has_gaps(own) || has_gaps(other) ||
      sorted_distinct(own.numbers) != sorted_distinct(other.numbers))
    return {};
  return places_of_labels(own.numbers, other.numbers);
}

/// Another file, and how its dimensions stand for the field's.
class AlignedFile {
 public:
  /// Only the dimensions of `wanted` are matched; with an empty name, those of all variables.
  AlignedFile(FieldView& file, const std::string& path, const std::string& wanted);

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] const Variable& wanted() const { return view_[wanted_]; }
  [[nodiscard]] bool is_matched(const std::string& dimension) const { return matches_.contains(dimension); }
  /// The field's name for a dimension that is matched.
  [[nodiscard]] const std::string& name_for(const std::string& dimension) const {
    return matches_.at(dimension).own.name;
  }
  /// The variable on the field's dimensions, and its array.
  [[nodiscard]] std::pair<Variable, Opener> on_field(const Variable& source) const;

 private:
  struct Match {
    GridDimension own;
    std::vector<Index> picks;  ///< Empty if the entries correspond one to one.
  };

  /// Averages every variable along those of its dimensions that pass the test.
  void collapse_where(const std::function<bool(const Variable&, Index)>& is_spare);
  [[nodiscard]] std::vector<GridDimension> dimensions(const std::string& wanted) const;
  void match(const GridDimension& own, const GridDimension& other);

  View view_;
  std::string wanted_;  ///< As the file calls it.
  std::map<std::string, Match> matches_;
};

AlignedFile::AlignedFile(FieldView& file, const std::string& path, const std::string& wanted)
    : view_(path), wanted_(wanted) {
  if (const Variable* named = cf::named_variable(view_.schema(), wanted_)) wanted_ = named->name;
  Remarks remarks;
  spread_gathered(view_, remarks);
  if (!wanted_.empty()) place_projected_grid(view_, wanted_, remarks);
  simplify_geography(view_, wanted.empty() ? file.remarks : remarks);
  collapse_where(
      [&](const Variable& variable, Index axis) { return cf::is_time(view_.schema(), variable, axis); });
  const Variable& field = file.variable();
  std::vector<GridDimension> open;
  for (Index axis = 0; axis < field.rank(); ++axis) {
    if (axis != file.axis.position && field.has_named_dimensions())
      open.push_back(dimension_of(file.view, field, axis));
  }
  std::vector<GridDimension> others = dimensions(wanted_);

  // Horizontal axes come last in most files, and matter most, so they choose first.
  const auto match_where = [&](const auto& corresponds) {
    for (Index a = std::ssize(open) - 1; a >= 0; --a) {
      const auto found = std::find_if(others.rbegin(), others.rend(), [&](const GridDimension& other) {
        return corresponds(open[a], other);
      });
      if (found == others.rend()) continue;
      const bool is_optional =
          wanted.empty() && open[a].role == Role::vertical && open[a].length != found->length;
      if (!is_optional) match(open[a], *found);
      others.erase(std::next(found).base());
      open.erase(open.begin() + a);
    }
  };
  // A staggered grid has several axes in each role.
  match_where([](const GridDimension& own, const GridDimension& other) {
    return own.role != Role::other && own.role == other.role &&
           std::ranges::any_of(other.centres, [&](double centre) {
             return std::abs(centre - own.centres[own.length / 2]) < 1e-4 + 1e-6 * std::abs(centre);
           });
  });
  match_where([](const GridDimension& own, const GridDimension& other) {
    return own.role != Role::other && own.role == other.role;
  });
  match_where([](const GridDimension& own, const GridDimension& other) {
    return base_name(own.name) == base_name(other.name);
  });
  match_where([&](const GridDimension& own, const GridDimension& other) {
    if (own.length != other.length || (own.role != Role::other && other.role != Role::other)) return false;
    file.remarks.push_back(fmt::format("{}: {} is taken to be the field's {}, since both have the length {}.",
                                       path, other.name, base_name(own.name), own.length));
    return true;
  });
  collapse_where([&](const Variable& variable, Index axis) {
    return variable.shape[axis] == 1 && !is_matched(variable.dimensions[axis]);
  });
}

void AlignedFile::collapse_where(const std::function<bool(const Variable&, Index)>& is_spare) {
  for (const Variable& variable : view_.copies_of([](const Variable& one) { return one.rank() >= 2; })) {
    for (Index axis = variable.rank() - 1; axis >= 0; --axis) {
      if (is_spare(variable, axis)) collapse_steps(view_, variable.name, axis, false);
    }
  }
}

/// In the order of the variables with the most dimensions, leaving out those that count a cell's corners.
std::vector<GridDimension> AlignedFile::dimensions(const std::string& wanted) const {
  const Schema& schema = view_.schema();
  std::vector<const Variable*> variables;
  std::set<std::string> seen;
  for (const Variable& variable : schema.variables) {
    if (const Variable* bounds = cf::bounds_of(schema, variable)) seen.insert(bounds->dimensions.back());
    if (is_numeric(variable.type) && !cf::has_time(schema, variable)) variables.push_back(&variable);
  }
  if (!wanted.empty()) variables = {&view_[wanted]};
  std::ranges::stable_sort(variables, std::greater(), &Variable::rank);
  std::vector<GridDimension> found;
  for (const Variable* variable : variables) {
    for (Index axis = 0; axis < variable->rank() && variable->has_named_dimensions(); ++axis) {
      if (seen.insert(variable->dimensions[axis]).second)
        found.push_back(dimension_of(view_, *variable, axis));
    }
  }
  return found;
}

void AlignedFile::match(const GridDimension& own, const GridDimension& other) {
  const bool by_value = !own.centres.empty() && !other.centres.empty();
  std::vector<Index> picks = by_value ? match_by_value(own, other) : match_by_label(own, other);
  if (picks.empty() && own.length != other.length) {
    throw input_error("its {} has the length {} and the field's has {}, so it is on another grid.",
                      other.name, other.length, own.length);
  }
  if (picks == offsets_of({0, other.length})) picks.clear();
  matches_[other.name] = {{own.name, own.length}, std::move(picks)};
}

std::pair<Variable, Opener> AlignedFile::on_field(const Variable& source) const {
  Variable target = source;
  Offsets picks(source.rank());
  for (Index d = 0; d < source.rank(); ++d) {
    const auto found = matches_.find(source.dimensions[d]);
    if (found == matches_.end()) {
      target.dimensions[d] =
          "grid_" + base_name(source.dimensions[d]);  // Apart from the field's of that name.
      continue;
    }
    target.dimensions[d] = found->second.own.name;
    target.shape[d] = found->second.own.length;
    picks[d] = found->second.picks;
  }
  if (picks == Offsets(source.rank())) return {target, view_.opener(source.name)};
  const auto picked = [picks](const auto& array, const Box& box, auto values, auto& workspace) {
    Offsets indices = box_offsets(box, Shape(box.size(), 1));
    for (std::size_t d = 0; d < box.size(); ++d) {
      for (Index& index : indices[d]) index = picks[d].empty() ? index : picks[d][index];
    }
    take_all(read_picked(array, indices, workspace), values);
  };
  return {target, derived(view_.opener(source.name), picked)};
}

/// Grids of one shape can still differ. Models leave the coordinates of some land unset, so the majority
/// decides.
void check_same_places(const FieldView& file, const AlignedFile& aligned) {
  for (const Variable& source : aligned.view().schema().variables) {
    const Variable* own = file.view.schema().find(source.name);
    if (own == nullptr || !is_numeric(source.type) || !cf::is_geographic(source)) continue;
    const auto [moved, open] = aligned.on_field(source);
    if (moved.dimensions != own->dimensions || volume(own->shape) == 0 || own->rank() == 0) continue;
    const BlockGrid blocks = BlockGrid::of_size(own->shape, 16 * kibibyte);
    const Box box = blocks.box(blocks.count() / 3);
    const std::vector<double> theirs = read_values(*open(), moved, box);
    const std::vector<double> ours = file.view.values(*own, box);
    Index differences = 0;
    for (std::size_t i = 0; i < ours.size(); ++i)
      differences += cf::degrees_apart(ours[i], theirs[i]) > 1e-3 ? 1 : 0;
    if (2 * differences > std::ssize(ours))
      throw input_error("its {} differs from the field's, so it is on another grid. Regrid it.", source.name);
  }
}

void borrow_all(FieldView& file, const std::string& path) {
  const AlignedFile aligned(file, path, "");
  check_same_places(file, aligned);
  const Schema& schema = aligned.view().schema();
  const Schema own = file.view.schema();
  std::set<std::string> kept = {file.field};  // Names under which nothing is borrowed.
  for (const Variable& variable : own.variables) {
    if (own.coordinate(variable.name) == nullptr) continue;
    kept.insert(variable.name);
    if (const Variable* bounds = cf::bounds_of(own, variable)) kept.insert(bounds->name);
  }
  bool is_of_use = false;
  for (const Variable& source : schema.variables) {
    auto [target, open] = aligned.on_field(source);
    const bool is_axis = schema.coordinate(source.name) != nullptr && aligned.is_matched(source.name);
    if (is_axis) target.name = aligned.name_for(source.name);
    // The data's own thickness or surface pressure, step by step, comes before the other file's mean.
    const Variable* present = own.find(target.name);
    if (kept.contains(target.name) || source.type == ValueType::other ||
        (present != nullptr && present->rank() > 1 && cf::has_time(own, *present) &&
         present->rank() > target.rank()))
      continue;
    is_of_use = is_of_use ||
                std::ranges::any_of(source.dimensions, [&](auto& name) { return aligned.is_matched(name); });
    file.view.put(std::move(target), std::move(open));
  }
  if (!is_of_use)
    throw input_error("it has no coordinates or cell measures for {}{}.", file.field,
                      describe_shape(file.variable()));
}

}  // namespace

void borrow_grid(FieldView& file, const std::string& path) {
  about(phrase("<grid {}>", path), [&] { borrow_all(file, path); });
}

void borrow_variable(FieldView& file, const spec::Given<cf::VariableInFile>& named,
                     const std::string& alias) {
  about(named.words, [&] {
    const AlignedFile aligned(file, named.path, named.variable);
    const Variable& source = aligned.wanted();
    check_same_places(file, aligned);
    auto [target, open] = aligned.on_field(source);
    // Without names for the dimensions, the shapes must be the same.
    const Variable points = file.points();
    const bool by_position =
        !(source.has_named_dimensions() && points.has_named_dimensions()) && source.shape == points.shape;
    if (by_position) target.dimensions = points.dimensions;
    const bool by_dimension =
        std::ranges::all_of(source.dimensions, [&](auto& name) { return aligned.is_matched(name); });
    if (!is_numeric(source.type) || !(by_position || by_dimension)) {
      throw input_error("it has the shape {}, and is not numbers on the points of {}{}.",
                        describe_shape(source), file.field, describe_shape(points));
    }
    target.name = alias;
    file.view.put(std::move(target), std::move(open));
  });
}

}  // namespace eofkit::dataset
