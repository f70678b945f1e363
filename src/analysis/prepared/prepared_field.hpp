// A field after the steps of preparation that are asked for and no others, as `prepare`, `extract` and
// `stats` take it. No step is dropped for being empty.
//
// Steps on maps are done while the field streams through a `load::Survey`. The others need whole series,
// which come in `Sheet`s of the grid, or for a few places from a `SeriesReader`.
#pragma once

#include "analysis/matrix_plan.hpp"
#include "analysis/pipeline.hpp"
#include "linalg/dense.hpp"
#include "load/queries/survey.hpp"

namespace eofkit::analysis {

/// Thrown on every rank by a field that `stops_at_empty_steps`.
struct EmptySteps {
  std::vector<Index> step_has_value;  ///< For each of the pipeline's.
};

/// What a recipe fitted at some places, with an entry or a row for each, as in a `transform::SeriesBlock`.
using FitVisitor = std::function<void(std::span<const Index> places, std::span<const double> means,
                                      std::span<const double> squares, linalg::ConstView terms)>;

/// The same on every rank.
class PreparedField {
 public:
  /// Collective. Without a `preparation` there is one variable, as it is stored.
  PreparedField(runtime::RunContext& context, const std::optional<spec::Preparation>& preparation,
                const spec::NamedVariable& weight_variable = {});
  /// Collective. For variables that were opened with this preparation.
  PreparedField(runtime::RunContext& context, TransformedFields fields, const spec::Preparation& preparation);

  [[nodiscard]] runtime::RunContext& context() const { return context_; }
  /// Only with a preparation.
  [[nodiscard]] Pipeline& pipeline() { return pipeline_.value(); }
  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_.value(); }
  [[nodiscard]] Index size() const { return std::ssize(written_); }
  [[nodiscard]] const load::ColumnSource& source(Index variable) const {
    return pipeline_ ? pipeline_->column_sources()[variable] : stored_.value();
  }
  /// For outputs: the field with the samples, the type and the attributes that it has once it is prepared.
  [[nodiscard]] const dataset::Field& written(Index variable) const { return written_[variable]; }
  [[nodiscard]] Attributes provenance() const;

  /// Whether a survey of each source gives the prepared values.
  [[nodiscard]] bool is_of_maps() const;
  /// Whether the first pass of a survey is sure to be the last.
  [[nodiscard]] bool takes_one_pass() const;
  /// Collective. Makes a `pass` over a survey of a source, and another if the transforms need it. Returns
  /// false if means over time turn out to have gaps. The sources then hold every step, the survey must go,
  /// and the field is no longer one of maps.
  [[nodiscard]] bool read(load::Survey& survey, const std::function<void()>& pass);
  /// Collective, once a survey is done with. Counts what it read, and judges the values.
  bool finish(const load::Survey& survey);
  [[noreturn]] void refuse_empty(Index variable) const;
  /// Once all of a variable's series are read. The flags are the same on every rank.
  void judge_steps(Index variable, std::vector<Index> step_has_value) const;

  /// Collective. What holding a variable's rows takes.
  [[nodiscard]] Workload workload(Index variable) const;
  /// Collective. Makes the pass of --remove-mean, if that is still to be made. The sources may then hold
  /// every step.
  void read_bands();
  /// Collective, after that. For the variable's source as it is now.
  [[nodiscard]] StepRecipe recipe(Index variable);
  /// Collective. Turns what a recipe found on all ranks into errors and notices.
  void judge(Index variable, const StepRecipe& recipe, const transform::Record& record, Index kept_points);

  /// Collective. Puts the outputs in place, with statistics of all that was read.
  void commit(results::Stats stats = {}) const;

  load::ReadReport reading;
  bool stops_at_empty_steps = false;  ///< Where whole series are read.
  Index filled_values = 0;            ///< On rank 0, in the variable that was last judged.

 private:
  void prepare(TransformedFields fields, const spec::Preparation& preparation);

  runtime::RunContext& context_;
  std::optional<Pipeline> pipeline_;
  std::deque<dataset::Field> written_;
  std::optional<load::ColumnSource> stored_;  ///< In place of the pipeline.
  std::vector<results::Band> bands_;
};

}  // namespace eofkit::analysis
