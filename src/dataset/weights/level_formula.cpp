#include "dataset/weights/level_formula.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "dataset/catalog/field.hpp"

namespace eofkit::dataset {
namespace {

/// The variable for each term.
std::map<std::string, std::string> terms_of(const Variable* variable) {
  return variable == nullptr ? std::map<std::string, std::string>()
                             : cf::keyed_names(*variable, "formula_terms");
}

/// Midway between the levels, and mirrored at the ends. A fraction that then ends near 0 or ±1 ends there.
std::vector<double> faces_between(std::span<const double> values) {
  const std::size_t last = values.size() - 1;
  const bool is_fraction = std::ranges::all_of(values, [](double value) { return std::abs(value) <= 1; });
  const auto outer = [&](double end, double next) {
    const double face = end + (end - next) / 2;
    const bool is_at_limit =
        is_fraction && (std::abs(face - std::round(face)) <= std::abs(end - next) / 2 || std::abs(face) > 1);
    return is_at_limit ? std::round(face) : face * end <= 0 ? 0 : face;
  };
  std::vector<double> faces = {outer(values[0], values[std::min<std::size_t>(1, last)])};
  for (std::size_t k = 0; k < last; ++k)
    faces.insert(faces.end(), 2, std::midpoint(values[k], values[k + 1]));
  faces.push_back(outer(values[last], values[last - std::min<std::size_t>(1, last)]));
  return faces;
}

/// Reads the terms of one axis. The first that is lacking is noted, and reads as zeros.
class Terms {
 public:
  Terms(const Field& field, const Axis& axis)
      : field_(field),
        axis_(axis),
        view_(field.open_grid()),
        coordinate_(view_[axis.coordinate]),
        names_(terms_of(&coordinate_)) {}

  [[nodiscard]] bool has(const char* key) const { return names_.contains(key); }
  [[nodiscard]] bool holds(const char* key) const { return find(key) != nullptr; }
  [[nodiscard]] const std::string& lacking() const { return lacking_; }
  [[nodiscard]] std::string standard_name() const { return coordinate_.attributes.text("standard_name"); }

  /// To metres or hPa. Terms without units are in those of SI.
  [[nodiscard]] double unit(const char* key, double if_unstated) const {
    const Variable* term = find(key);
    return term != nullptr && cf::measures_levels(*term) ? cf::level_scale(*term, std::array{1.0}).factor
                                                         : if_unstated;
  }

  /// A term that the formula leaves out is 0.
  double constant(const char* key, double unit_if_unstated = 1) {
    const Variable* term = find(key);
    if (term != nullptr && volume(term->shape) == 1)
      return view_.values(*term)[0] * unit(key, unit_if_unstated);
    if (has(key)) note_lack(key);
    return 0;
  }

  /// Adds a map, which may vary in time.
  void add_surface(const char* key, LevelFormula& formula, bool is_needed = true) {
    const Variable* term = find(key);
    if (const Variable* staggered = view_.schema().find(staggered_depth);
        staggered != nullptr && term != nullptr && term->name == "h")
      term = staggered;
    if (term != nullptr && field_.grid.carries(field_.without_samples(*term)) &&
        !term->axis_of(axis_.dimension))
      return formula.surfaces.push_back(term->name);
    if (is_needed) note_lack(key);
  }

  /// Two for each level: from the term's bounds, from its values at the interfaces, or else from midway.
  std::vector<double> faces(const char* key) {
    const Variable* term = find(key);
    if (term != nullptr) {
      const Schema& schema = view_.schema();
      for (const Variable* bounds :
           {schema.resolve(terms_of(cf::bounds_of(schema, coordinate_))[key], coordinate_),
            cf::bounds_of(schema, *term), schema.find(term->name + "_bnds")}) {
        if (bounds != nullptr && bounds->shape == Shape{axis_.length, 2}) return view_.values(*bounds);
      }
      if (std::vector<double> found = at_interfaces(key, *term); !found.empty()) return found;
      if (term->dimensions == coordinate_.dimensions) return faces_between(view_.values(*term));
    }
    if (has(key)) note_lack(key);
    return std::vector<double>(2 * axis_.length);
  }

 private:
  [[nodiscard]] const Variable* find(const char* key) const {
    const Variable* term = has(key) ? view_.schema().resolve(names_.at(key), coordinate_) : nullptr;
    return term != nullptr && is_numeric(term->type) ? term : nullptr;
  }

  void note_lack(const char* key) {
    if (lacking_.empty()) lacking_ = has(key) ? names_.at(key) : key;
  }

  /// CAM's ilev and ROMS's s_w have a formula of their own. CDO numbers the levels from 1, and has hyai for
  /// hyam.
  [[nodiscard]] std::vector<double> at_interfaces(const char* key, const Variable& term) const {
    const Schema& schema = view_.schema();
    const auto picked = [&](const Variable* source, const std::vector<double>& edges) -> std::vector<double> {
      if (source == nullptr || source->shape != Shape{std::ssize(edges)}) return {};
      const std::vector<double> values = view_.values(*source);
      std::vector<double> found;
      for (const double centre : axis_.centres) {
        const auto edge = std::ranges::adjacent_find(
            edges, [&](double a, double b) { return (a - centre) * (b - centre) < 0; });
        if (edge == edges.end()) return {};
        found.insert(found.end(), {values[edge - edges.begin()], values[edge - edges.begin() + 1]});
      }
      return found;
    };
    for (const Variable& other : schema.variables) {
      if (other.rank() != 1 || other.dimensions == coordinate_.dimensions || !terms_of(&other).contains(key))
        continue;
      if (auto found = picked(schema.resolve(terms_of(&other)[key], other), view_.values(other));
          !found.empty())
        return found;
    }
    const Variable* interfaces =
        schema.find(term.name == "siglay"
                        ? "siglev"
                        : term.name.substr(0, term.name.size() - 1) + (term.name.ends_with('m') ? "i" : "w"));
    if (interfaces == nullptr || interfaces->shape != Shape{volume(term.shape) + 1}) return {};
    std::vector<double> edges(interfaces->shape[0]);
    std::iota(edges.begin(), edges.end(), 0.5);
    if (term.dimensions != coordinate_.dimensions) return picked(interfaces, edges);
    const std::vector<double> values = view_.values(*interfaces);
    std::vector<double> found;
    for (Index k = 0; k < axis_.length; ++k) found.insert(found.end(), {values[k], values[k + 1]});
    return found;
  }

  const Field& field_;
  const Axis& axis_;
  View view_;
  Variable coordinate_;
  std::map<std::string, std::string> names_;
  std::string lacking_;
};

void read_pressures(Terms& terms, LevelFormula& formula) {
  constexpr double pascal = 0.01;
  formula.units = "hPa";
  const double unit = terms.unit("ps", pascal);
  if (terms.has("ps")) terms.add_surface("ps", formula);
  if (terms.has("sigma")) {
    const std::vector<double> sigmas = terms.faces("sigma");
    const double top = terms.constant("ptop", pascal);
    for (const double sigma : sigmas) formula.faces.push_back({top * (1 - sigma), unit * sigma});
  } else if (terms.has("lev")) {
    const std::vector<double> levels = terms.faces("lev");
    const double reference = terms.constant("p0", pascal);
    for (const double level : levels) formula.faces.push_back({reference * std::exp(-level)});
  } else {
    const std::vector<double> a = terms.faces(terms.has("ap") ? "ap" : "a");
    const std::vector<double> b = terms.faces("b");
    const double reference = terms.has("ap")     ? terms.unit("ap", pascal)
                             : terms.holds("p0") ? terms.constant("p0", pascal)
                                                 : terms.unit("a", 1e3);
    for (std::size_t i = 0; i < a.size(); ++i) formula.faces.push_back({reference * a[i], unit * b[i]});
  }
}

void read_heights(Terms& terms, LevelFormula& formula) {
  const bool is_sleve = terms.has("zsurf1");
  const char* ground = is_sleve ? "zsurf1" : "orog";
  const std::vector<double> a = terms.faces("a");
  const std::vector<double> b = terms.faces(is_sleve ? "b1" : "b");
  const std::vector<double> small = terms.faces("b2");
  const double top = is_sleve ? terms.constant("ztop") : terms.unit("a", 1);
  terms.add_surface(ground, formula);
  if (is_sleve) terms.add_surface("zsurf2", formula);
  for (std::size_t i = 0; i < a.size(); ++i)
    formula.faces.push_back({top * a[i], terms.unit(ground, 1) * b[i], terms.unit("zsurf2", 1) * small[i]});
}

void read_depths(Terms& terms, LevelFormula& formula) {
  const std::vector<double> s = terms.faces(terms.has("s") ? "s" : "sigma");
  const double critical = terms.constant("depth_c");
  const double unit = terms.unit("depth", 1);
  terms.add_surface("depth", formula);
  terms.add_surface("eta", formula, false);  // It is small beside the depth.
  if (terms.has("c")) {
    const std::vector<double> c = terms.faces("c");
    const bool is_second_form = terms.standard_name().ends_with("g2");
    formula.critical_depth = is_second_form ? critical / unit : 0;
    for (std::size_t i = 0; i < s.size(); ++i)
      formula.faces.push_back({-critical * (s[i] - (is_second_form ? 0 : c[i])), -unit * c[i]});
    return;
  }
  const double a = terms.constant("a");
  const double b = terms.constant("b");
  for (const double face : s) {
    const double c = a == 0 ? face
                            : (1 - b) * std::sinh(a * face) / std::sinh(a) +
                                  b * (std::tanh(a * (face + 0.5)) / std::tanh(a / 2) - 1) / 2;
    formula.faces.push_back({-critical * (face - c), -unit * c, -terms.unit("eta", 1) * face});
  }
}

}  // namespace

std::optional<LevelFormula> level_formula(const Field& field) {
  const auto position = field.grid.axis_for(cf::Role::vertical);
  if (!position || terms_of(field.schema.find(field.grid.axes[*position].coordinate)).empty())
    return std::nullopt;
  Terms terms(field, field.grid.axes[*position]);
  LevelFormula formula{.units = "m"};
  if (terms.has("ps") || terms.has("p0")) {
    read_pressures(terms, formula);
  } else if (terms.has("orog") || terms.has("zsurf1")) {
    read_heights(terms, formula);
  } else if (terms.has("depth") && !terms.has("zlev") && !terms.has("k_c")) {
    read_depths(terms, formula);
  } else {
    return LevelFormula{.lacking = "a formula that eofkit knows"};
  }
  return terms.lacking().empty() ? formula : LevelFormula{.lacking = terms.lacking()};
}

}  // namespace eofkit::dataset
