// Telling whether two files are on one grid, from a little of their coordinates.
#pragma once

#include "dataset/views/field_view.hpp"

namespace eofkit::dataset {

class GridSignature {
 public:
  GridSignature() = default;
  explicit GridSignature(const FieldView& file);

  /// How another file's grid differs, in words; empty if it is the same to within round-off.
  [[nodiscard]] std::string difference(const FieldView& other) const;
  void serialize(auto& archive) { archive(sample_axis_, points_, coordinates_, names_); }

 private:
  struct Coordinate {
    std::string name;
    std::vector<double> values;
    void serialize(auto& archive) { archive(name, values); }
  };

  Index sample_axis_ = 0;
  Variable points_;  ///< The field without its samples.
  std::vector<Coordinate> coordinates_;
  /// Of the entries along each axis of `points_`. Empty where places identify them, which may be renamed.
  std::vector<std::vector<std::string>> names_;
};

}  // namespace eofkit::dataset
