#pragma once

#include "dataset/catalog/field.hpp"
#include "eofkit/queries.hpp"

namespace eofkit::dataset {

/// Samples by the month, season or year that the middle of each falls in.
struct SampleGroups {
  /// Throws an input error if the samples need dates and have none.
  SampleGroups(const Field& field, Grouping by);

  /// Of the groups that have samples, ascending: months from 1, seasons from 1 for DJF, or years.
  std::vector<Index> labels;
  std::vector<Index> of_sample;  ///< The place of each sample's group among those.
};

}  // namespace eofkit::dataset
