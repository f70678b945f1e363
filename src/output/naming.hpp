#pragma once

#include "core/schema.hpp"

namespace eofkit::output {

/// How the input's variables are called and described in an output.
class Naming {
 public:
  /// Names of the input's that are among `reserved` get the suffix "_input".
  explicit Naming(std::vector<std::string> reserved) : reserved_(std::move(reserved)) {}

  [[nodiscard]] std::string operator()(const std::string& name) const {
    const std::string base = base_name(name);
    return std::ranges::count(reserved_, base) > 0 ? base + "_input" : base;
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
    return target;
  }

 private:
  std::vector<std::string> reserved_;
};

/// A small variable of an output, with its values.
struct HeldVariable {
  Variable variable;
  std::vector<double> values;
};

}  // namespace eofkit::output
