// The transforms that a preparation can ask for, in the order in which they apply.
#pragma once

#include <array>

#include "cf/conversion.hpp"
#include "dataset/catalog/variable_files.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::transform {

/// What the transforms of one variable are made from.
struct TransformRequest {
  const parallel::Communicator& comm;
  const spec::Input& input;  ///< For all variables.
  const spec::Preparation& preparation;
  const std::vector<std::string>& paths;  ///< Of this one.
  const dataset::VariableFiles& factor;   ///< Those of the variable of --multiply.
  std::function<dataset::Field(const dataset::FieldRequest&)> open;
  Journal& journal;

  /// Collective. Opens a variable that has the source's axes, except for any `level_axis`.
  [[nodiscard]] Operand varying_operand(const dataset::Field& source, const std::vector<std::string>& files,
                                        const std::string& name, std::optional<Index> level_axis = {}) const;
};

/// Collective. Appends a transform to those of the field, if it is asked for.
using AddTransform = void(TransformedField& transformed, const TransformRequest& request);

AddTransform multiply_by_variable, collapse_levels, multiply_by_number;

inline constexpr std::array transform_list = {multiply_by_variable, collapse_levels, multiply_by_number};

/// Puts a conversion before all transforms but a chain's `own_conversions`, after which the last of them
/// gives values in these units.
void convert_first(TransformedField& transformed, cf::Conversion conversion, bool suits_float32,
                   const std::string& units);

/// Appends the transform to the grid of saved modes, which has the same points as the field.
void pick_points(TransformedField& transformed, dataset::GridMatch match,
                 std::shared_ptr<const dataset::Field> target);

}  // namespace eofkit::transform
