#pragma once

#include "cf/roles.hpp"
#include "core/schema.hpp"

namespace eofkit::results {

/// `cf::role_of` takes this for the name.
inline constexpr const char* former_name_attribute = "eofkit_former_name";

/// How the input's variables are called and described in an output.
class Naming {
 public:
  /// Names of the input's lose any `shed` suffix, and those that are among `reserved` get "_input".
  explicit Naming(std::vector<std::string> reserved, std::string shed = {})
      : shed_(std::move(shed)), rules_{{std::move(reserved), "_input"}} {}

  /// The same, but names that would then be among `taken` get a suffix too.
  [[nodiscard]] Naming avoiding(std::vector<std::string> taken, std::string suffix) const {
    Naming result = *this;
    result.rules_.emplace_back(std::move(taken), std::move(suffix));
    return result;
  }

  [[nodiscard]] std::string operator()(const std::string& name) const {
    std::string own = base_name(name);
    if (own.size() > shed_.size() && own.ends_with(shed_)) own.resize(own.size() - shed_.size());
    for (const auto& [taken, suffix] : rules_) {
      while (!suffix.empty() && std::ranges::count(taken, own) > 0) own += suffix;
    }
    return own;
  }

  /// Attributes that name other variables are dropped, to be set again for those that are copied.
  [[nodiscard]] Variable translated(const Variable& source) const {
    Variable target{.name = (*this)(source.name),
                    .type = source.type,
                    .shape = source.shape,
                    .attributes = source.attributes};
    for (Index d = 0; d < source.rank(); ++d) {
      const std::string& dimension = source.dimensions[d];
      target.dimensions.push_back(dimension.empty() ? fmt::format("size_{}", source.shape[d])
                                                    : (*this)(dimension));
    }
    for (const char* name :
         {"bounds", "climatology", "edges", "coordinates", "cell_measures", "formula_terms",
          "ancillary_variables", "grid_mapping", "nodes", "mesh", "actual_range", "_ChunkSizes"}) {
      target.attributes.erase(name);
    }
    // Its name may be all that tells what it is.
    const std::string former = source.attributes.text(former_name_attribute);
    if (former == target.name) target.attributes.erase(former_name_attribute);
    if (former.empty() && cf::role_of(target).role != cf::role_of(source).role)
      target.attributes.set(former_name_attribute, base_name(source.name));
    return target;
  }

 private:
  std::string shed_;
  std::vector<std::pair<std::vector<std::string>, std::string>> rules_;  ///< Names, and the suffix for them.
};

[[nodiscard]] inline Variable labelled(Variable variable, const std::string& long_name,
                                       const std::string& units) {
  variable.attributes.set("long_name", long_name);
  if (!units.empty()) variable.attributes.set("units", units);
  return variable;
}

[[nodiscard]] inline Variable with_dimension(Variable variable, Index position, const std::string& name,
                                             Index length) {
  variable.dimensions = with(variable.dimensions, position, name);
  variable.shape = with(variable.shape, position, length);
  return variable;
}

[[nodiscard]] inline Variable with_dimensions(Variable variable, Index position,
                                              const std::vector<Dimension>& dimensions) {
  for (const auto& [name, length] : dimensions) variable = with_dimension(variable, position++, name, length);
  return variable;
}

/// A small variable of an output, with its values.
struct HeldVariable {
  Variable variable;
  std::vector<double> values;
};

/// Texts along a dimension, as characters padded with NUL.
[[nodiscard]] inline HeldVariable held_labels(const std::string& name, const std::string& dimension,
                                              const std::vector<std::string>& texts) {
  const Index width = std::ssize(std::ranges::max(texts, {}, &std::string::size));
  HeldVariable held{{.name = name,
                     .type = ValueType::character,
                     .dimensions = {dimension, name + "_length"},
                     .shape = {std::ssize(texts), width}}};
  held.variable.attributes.set("_Encoding", "utf-8");
  for (const std::string& text : texts) {
    for (Index i = 0; i < width; ++i)
      held.values.push_back(i < std::ssize(text) ? static_cast<unsigned char>(text[i]) : 0);
  }
  return held;
}

}  // namespace eofkit::results
