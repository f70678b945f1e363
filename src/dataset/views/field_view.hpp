#pragma once

#include "cf/axes.hpp"
#include "dataset/views/adaptors.hpp"
#include "spec/input.hpp"

namespace eofkit::dataset {

/// A label along each axis of an ensemble: the coordinate's value, or else the index.
using Member = std::vector<double>;

/// The axis of an ensemble that has a member for each file.
inline constexpr const char* file_axis = "file";

/// The axes besides time that count as samples. Without any there is a single member.
struct Ensemble {
  std::vector<std::string> dimensions;
  std::vector<Member> members = {Member()};  ///< Row-major over those.
  /// For each dimension, the texts that its numbers stand for, a line for each from 0, or else nothing.
  std::vector<std::string> names;
};

/// A file whose field has one sample axis, and whose other dimensions are a grid.
struct FieldView {
  View view;
  std::string field;
  cf::SampleAxis axis;
  Ensemble ensemble;
  Remarks remarks;

  [[nodiscard]] const Variable& variable() const { return view[field]; }
  /// The field without its samples.
  [[nodiscard]] Variable points() const { return without_axis(variable(), axis.position); }
};

/// Applies every adaptor that the file and the input call for. With no `name` it takes the only field.
[[nodiscard]] FieldView present(View view, std::string_view name, const spec::Input& input);

}  // namespace eofkit::dataset
