// The axes of an output's series: time, and for an ensemble the members.
#pragma once

#include "dataset/catalog/field.hpp"
#include "results/axes/naming.hpp"

namespace eofkit::results {

class SampleAxes {
 public:
  /// `timeline` is the field's own, or one made from it.
  SampleAxes(const dataset::Field& field, const dataset::Timeline& timeline, const Naming& naming);

  [[nodiscard]] const std::vector<HeldVariable>& coordinates() const { return coordinates_; }
  /// A variable along these axes, with the attributes that tie it to its coordinates.
  [[nodiscard]] Variable variable(const std::string& name) const;
  /// Their names, and those of their dimensions.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Rows of `width` values, one for each sample, in their places. A time that a member lacks gets the fill
  /// value.
  [[nodiscard]] std::vector<double> arranged(std::span<const double> rows, Index width) const;

 private:
  void add_time(const dataset::Field& field, const dataset::Timeline& timeline, std::span<const Index> times,
                const Naming& naming);
  void add_members(const dataset::Field& field, std::span<const Index> members, const Naming& naming);

  Variable series_;
  std::vector<Index> places_;  ///< Of the samples.
  std::vector<HeldVariable> coordinates_;
};

}  // namespace eofkit::results
