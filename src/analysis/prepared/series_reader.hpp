// The prepared series of chosen places, straight from the source.
#pragma once

#include "analysis/prepared/prepared_field.hpp"

namespace eofkit::analysis {

/// A row has a value for each of the source's columns when it is read, and starts with the samples once it is
/// prepared. Places are those of the survey.
class SeriesReader {
 public:
  /// The variable's source must not be pooled. It opens no file.
  SeriesReader(PreparedField& field, Index variable);

  [[nodiscard]] load::Survey& survey() { return survey_; }
  [[nodiscard]] const load::Survey& survey() const { return survey_; }
  [[nodiscard]] Index columns() const { return source_.columns(); }
  /// The least in which rows lose nothing.
  [[nodiscard]] Index value_size() const;
  /// Collective. All that it holds besides rows.
  [[nodiscard]] Footprints footprints() const;

  /// Collective, after `PreparedField::read_bands` and before the rest.
  void open(const runtime::MemoryPlan& memory);
  /// Collective. The same `places` on every rank, and the rows on rank 0. Nothing if the source has changed,
  /// as `PreparedField::read` says.
  [[nodiscard]] std::optional<std::vector<double>> read_at(std::span<const Index> places);
  /// Collective. Each rank's own `places`, which lie in the box `hull` of the grid. The source must not take
  /// means over time.
  template <class Value>
  void read_run(Range places, const Box& hull, Value* rows);
  /// On one rank. Returns whether each row has a value.
  template <class Value>
  [[nodiscard]] std::vector<bool> prepare(std::span<const Index> places, Value* rows,
                                          const FitVisitor& visit = {});
  /// Collective. Judges all that was read and prepared.
  void finish();

 private:
  PreparedField& field_;
  Index variable_;
  const load::ColumnSource& source_;
  load::Survey survey_;
  Footprint readers_;
  StepRecipe recipe_;
  transform::Record record_;
  Index kept_points_ = 0;
  std::vector<Index> empty_steps_;  ///< Those at which no row so far has had a value.
};

}  // namespace eofkit::analysis
