// All that is settled about an analysis before any field data is read.
#pragma once

#include <deque>

#include "analysis/open_transformed.hpp"
#include "core/footprint.hpp"
#include "load/reduce/column_source.hpp"
#include "results/modes/modes_file.hpp"
#include "transform/series.hpp"

namespace eofkit::analysis {

/// Of the samples, for a point to be kept when its gaps get zero anomaly.
inline constexpr double usual_min_valid = 0.5;

/// A recipe, with the way back from its parts to the steps.
struct StepRecipe : transform::Recipe {
  std::vector<Index> step_of_part;  ///< The first.
};

/// The rows of modes are centred whatever climatology is removed. Values that are written are not.
enum class Purpose : std::uint8_t { modes, values };

/// The same on every rank. Its members refer to each other, so it stays where it is made.
class Pipeline {
 public:
  /// Collective. It keeps the steps that all variables have, and of those the ones that are needed. The
  /// climatology is fitted unless the cycle of one is `given`.
  Pipeline(const parallel::Communicator& comm, TransformedFields fields, spec::Preparation preparation,
           const std::optional<cf::AnnualCycle>& given, Journal& journal, Purpose purpose = Purpose::modes);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  [[nodiscard]] const spec::Preparation& preparation() const { return preparation_; }
  [[nodiscard]] Purpose purpose() const { return purpose_; }
  [[nodiscard]] FieldScope side() const { return fields_.side; }
  /// " of sst" or " of the left field", as far as a message needs that to tell the variable from others.
  [[nodiscard]] std::string whose(const transform::TransformedField& variable) const;
  [[nodiscard]] Index size() const { return std::ssize(column_sources_); }
  [[nodiscard]] std::span<const transform::TransformedField> fields() const { return fields_.boxes; }
  [[nodiscard]] std::span<const transform::TransformedField> bands() const { return fields_.bands; }
  [[nodiscard]] std::span<const load::ColumnSource> column_sources() const { return column_sources_; }
  [[nodiscard]] std::span<const load::ColumnSource> band_sources() const { return band_sources_; }
  [[nodiscard]] const transform::Sampling& sampling() const { return sampling_; }
  [[nodiscard]] std::vector<const dataset::Field*> sources() const;
  [[nodiscard]] bool fits_float32() const {
    return column_sources_[0].layout().value_size == bytes_of<float>;
  }
  /// Whether each prepared row of modes sums to zero.
  [[nodiscard]] bool centres_rows() const {
    return preparation_.anomaly != Anomaly::none || (preparation_.detrend && !preparation_.filter);
  }
  /// What is kept for each point. The trend's origin is final once the empty steps are dropped.
  [[nodiscard]] results::TermLayout terms() const;

  /// What the recipes' filters hold; nothing without one.
  [[nodiscard]] Footprints filter_footprints(Index threads) const;

  /// Collective. Makes the column sources deliver each step of the source, and the recipes take the means
  /// over time. That takes more memory, and lets the means allow for gaps. The column sources stay where they
  /// are.
  void hold_source_steps(const parallel::Communicator& comm);
  [[nodiscard]] bool holds_source_steps() const { return !source_steps_.empty(); }

  /// Collective. Takes the steps that no variable has a value in out of use, unless they are to be filled
  /// from the modes. One of two fields is never filled so.
  void drop_empty_steps(const parallel::Communicator& comm, std::span<const Index> step_has_value,
                        Journal& journal);

  /// For one of two fields. Takes the steps out of use that the other lacks.
  void drop_steps(std::span<const Index> is_kept, Journal& journal) {
    sampling_.drop_empty_steps(is_kept, journal);
  }
  /// The same for samples, once no more steps will be dropped.
  void drop_samples(const std::vector<bool>& is_kept) { sampling_.drop_samples(is_kept); }

  /// For a variable in its box. It has no band means yet.
  [[nodiscard]] StepRecipe recipe(Index variable, double trend_origin) const;
  /// For the anomalies of a variable in the band, step by step. `sampling` is that of the band.
  [[nodiscard]] StepRecipe band_recipe(Index variable, const transform::Sampling& sampling) const;

 private:
  /// Collective. Any that there were are replaced where they stand.
  void make_column_sources(const parallel::Communicator& comm, bool of_source_steps);
  [[nodiscard]] bool have_holes() const;
  [[nodiscard]] Index least_valid(const StepRecipe& recipe) const;
  [[nodiscard]] StepRecipe parts_of(const load::ColumnSource& column_source,
                                    const transform::Sampling& sampling, cf::AnnualCycle cycle) const;

  spec::Preparation preparation_;
  Purpose purpose_;
  TransformedFields fields_;
  transform::Sampling sampling_;
  load::Parts parts_;
  std::deque<std::pair<transform::Steps, load::Parts>>
      source_steps_;       ///< For each column source, once those are held.
  Index empty_steps_ = 0;  ///< That stay in use.
  std::vector<load::ColumnSource> column_sources_;
  std::vector<load::ColumnSource> band_sources_;
};

}  // namespace eofkit::analysis
