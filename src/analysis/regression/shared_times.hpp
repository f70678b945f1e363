// The times that a field has in common with some series.
#pragma once

#include <map>

#include "analysis/open_transformed.hpp"
#include "analysis/regression/stored_series.hpp"

namespace eofkit::analysis {

/// The same on every rank, and made without communication.
class SharedTimes {
 public:
  /// Series with finer steps are averaged as the field is. Of the field's steps it keeps those that go into
  /// the samples which some series has. Throws an input error if there are none.
  SharedTimes(const StoredSeries& series, TransformedFields& fields, const spec::Preparation& preparation,
              Journal& journal);

  /// A row for each of the prepared field's samples, with NaN for missing.
  [[nodiscard]] linalg::Dense series_at(const dataset::Timeline& samples) const;

 private:
  linalg::Dense values_;
  std::map<std::pair<Index, cf::Instant>, Index> rows_;  ///< By the member and the time of a sample.
};

/// Takes out of the fields the steps that have no value. `steps` are some of theirs, with a flag for each.
void drop_empty_steps(TransformedFields& fields, const dataset::Timeline& steps,
                      std::span<const Index> step_has_value, Journal& journal);

}  // namespace eofkit::analysis
