// All that is settled about an analysis before any field data is read.
#pragma once

#include <deque>

#include "output/modes_file.hpp"
#include "prepare/series.hpp"
#include "read/feed.hpp"
#include "workflow/subjects.hpp"

namespace eofkit::workflow {

/// Of the samples, for a point to be kept when its gaps get zero anomaly.
inline constexpr double usual_min_valid = 0.5;

/// A recipe, with the way back from its parts to the steps.
struct StepRecipe : prepare::Recipe {
  std::vector<Index> step_of_part;  ///< The first.
};

/// The same on every rank. Its members refer to each other, so it stays where it is made.
class Study {
 public:
  /// Collective. It keeps the steps that all variables have, and of those the ones that are needed. The
  /// climatology is fitted unless the cycle of one is `given`.
  Study(const parallel::Communicator& comm, Subjects subjects, Preparation preparation,
        const std::optional<cf::AnnualCycle>& given, Journal& journal);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;
  ~Study() = default;

  [[nodiscard]] const Preparation& preparation() const { return preparation_; }
  [[nodiscard]] Index size() const { return std::ssize(feeds_); }
  [[nodiscard]] std::span<const dataset::Subject> subjects() const { return subjects_.boxes; }
  [[nodiscard]] std::span<const dataset::Subject> bands() const { return subjects_.bands; }
  [[nodiscard]] std::span<const read::Feed> feeds() const { return feeds_; }
  [[nodiscard]] std::span<const read::Feed> band_feeds() const { return band_feeds_; }
  [[nodiscard]] const dataset::Sampling& sampling() const { return sampling_; }
  [[nodiscard]] std::vector<const dataset::Field*> sources() const;
  [[nodiscard]] bool fits_float32() const { return feeds_[0].layout().value_size == bytes_of<float>; }
  /// What is kept for each point. The trend's origin is final once the empty steps are dropped.
  [[nodiscard]] output::TermLayout terms() const;

  /// Collective. Makes the feeds deliver each step of the source, and the recipes take the means over time.
  /// That takes more memory, and lets the means allow for gaps. The feeds stay where they are.
  void hold_source_steps(const parallel::Communicator& comm);

  /// Collective. Takes the steps that no variable has a value in out of use, unless they are to be filled
  /// from the modes.
  void drop_empty_steps(const parallel::Communicator& comm, std::span<const Index> step_has_value,
                        Journal& journal);

  /// For a variable in its box. It has no band means yet.
  [[nodiscard]] StepRecipe recipe(Index variable, double trend_origin) const;
  /// For the anomalies of a variable in the band, step by step. `sampling` is that of the band.
  [[nodiscard]] StepRecipe band_recipe(Index variable, const dataset::Sampling& sampling) const;

 private:
  void keep_common_steps(Journal& journal);
  void keep_steps(Index variable, const std::vector<bool>& is_kept);
  [[nodiscard]] bool have_holes() const;
  [[nodiscard]] Index least_valid(const StepRecipe& recipe) const;
  [[nodiscard]] StepRecipe parts_of(const read::Feed& feed, const dataset::Sampling& sampling,
                                    cf::AnnualCycle cycle) const;

  Preparation preparation_;
  Subjects subjects_;
  dataset::Sampling sampling_;
  read::Parts parts_;
  std::deque<std::pair<dataset::Steps, read::Parts>> source_steps_;  ///< For each feed, once those are held.
  Index empty_steps_ = 0;                                            ///< That stay in use.
  std::vector<read::Feed> feeds_;
  std::vector<read::Feed> band_feeds_;
};

}  // namespace eofkit::workflow
