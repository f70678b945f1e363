// Where the samples of each variable are read from, for a caller who takes them in any order, many times.
//
// Either the files serve, with each point's fits, or the variable is prepared once into a store. Both take a
// time that is linear in the record, whatever the order.
#pragma once

#include "analysis/prepared/prepared_field.hpp"
#include "analysis/samples/sample_source.hpp"
#include "results/fields/field_array.hpp"

namespace eofkit::analysis {

struct SampleUse {
  Index batch = 1;    ///< The samples that the caller takes at a time.
  Index sharers = 1;  ///< Processes like this one, among which it divides memory if there is no cap.
};

struct SampleSources {
  std::vector<std::shared_ptr<const SampleSource>> of_variables;
  int threads = 1;  ///< The most that may read.
  Index samples_held =
      0;  ///< The most that the caller may hold, with those being read. Two batches at least.
};

/// On a communicator of one rank. Reads the record once, unless it is wanted as it is stored.
[[nodiscard]] SampleSources plan_samples(PreparedField& field, std::span<const results::FieldArray> arrays,
                                         SampleUse use);

}  // namespace eofkit::analysis
