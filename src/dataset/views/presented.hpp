#pragma once

#include "cf/axes.hpp"
#include "dataset/views/adaptors.hpp"
#include "eofkit/input.hpp"

namespace eofkit::dataset {

/// An axis besides time that counts as samples. Without one there is a single member.
struct Ensemble {
  std::string dimension;
  std::vector<double> members = {0};  ///< The coordinate's values, or else the indices.

  void serialize(auto& archive) { archive(dimension, members); }
};

/// A file whose field has one sample axis, and whose other dimensions are a grid.
struct Presented {
  View view;
  std::string field;
  cf::SampleAxis axis;
  Ensemble ensemble;
  Remarks remarks;

  [[nodiscard]] const Variable& variable() const { return view[field]; }
};

/// Applies every adaptor that the file and the input call for. With no `name` it takes the only field.
[[nodiscard]] Presented present(View view, std::string_view name, const Input& input);

}  // namespace eofkit::dataset
