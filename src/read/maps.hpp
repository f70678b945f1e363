// What is done to each step in space while it is read, as a chain of stages.
#pragma once

#include <map>

#include "dataset/cell_values.hpp"
#include "dataset/subject.hpp"
#include "read/layer_census.hpp"
#include "read/open_arrays.hpp"
#include "read/screen.hpp"

namespace eofkit::read {

/// Values of a box of a grid, one step at a time. For one thread.
class Maps {
 public:
  virtual ~Maps() = default;

  /// `columns` lie in one file of the source, and match consecutive ones in one file of each factor.
  virtual void load(Range columns, const Box& box) = 0;
  /// One of those steps, unpacked, with NaN for missing. The caller may change it, until the next call.
  [[nodiscard]] virtual std::span<double> map(Index column) = 0;
};

/// What the stages of one thread have met.
struct Findings {
  storage::ReadCounts counts;
  std::map<const dataset::Field*, Screen> screens;
  bool has_partial_means = false;  ///< Over time, at some point, such that a cycle may be in them.

  [[nodiscard]] Screen& screen_of(const dataset::Field& field) {
    return screens.try_emplace(&field, field.files).first->second;
  }
};

/// The files of a subject, shared by a rank's threads.
class OpenSubject {
 public:
  OpenSubject(const dataset::Subject& subject, OpenArrays& source);

  /// The stages that lead to the subject's rows. `block` is the most of the source's grid that is read at
  /// once.
  template <class Value>
  [[nodiscard]] std::unique_ptr<Maps> maps(const Shape& block, Findings& findings);

  /// Collective, once all is read. Whether some column lacked a layer that it has at other times, so that all
  /// has to be read again. Such steps are then gaps.
  [[nodiscard]] bool lacked_layers(const parallel::Communicator& comm) {
    return census_ && census_->settle(comm);
  }

 private:
  [[nodiscard]] std::unique_ptr<Maps> maps_of(const dataset::Factor& factor, Findings& findings);

  const dataset::Subject& subject_;
  OpenArrays& source_;
  std::optional<LayerCensus> census_;
  std::map<const dataset::Factor*, OpenArrays> varying_;
  std::map<const dataset::Factor*, dataset::CellValues> constant_;
};

/// The subject's factors, and those of its layers' thickness.
[[nodiscard]] std::vector<const dataset::Factor*> factors_of(const dataset::Subject& subject);

}  // namespace eofkit::read
