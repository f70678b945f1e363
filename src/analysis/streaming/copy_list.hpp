// Which variables `rechunk` copies, and what each becomes.
#pragma once

#include <deque>

#include "dataset/catalog/selected_variable.hpp"
#include "runtime/run_context.hpp"

namespace eofkit::analysis {

struct Copy {
  Variable target;        ///< Without chunks so far.
  bool is_field = false;  ///< Otherwise it is a coordinate or another companion.
  bool is_time = false;
  /// Where its values come from, unless they are held.
  std::optional<dataset::SelectedVariable> source;
  std::vector<double> held;
  bool decodes = false;  ///< Values are unpacked and masked, since no one encoding holds for all of them.
};

struct CopyList {
  std::deque<dataset::Field> fields;  ///< One for each grid. The sources refer to them.
  std::vector<Copy> copies;
};

/// Collective. The fields that `input` names, or else all, and their companions. A companion that cannot be
/// copied is left out with a notice.
[[nodiscard]] CopyList list_copies(runtime::RunContext& context, const spec::Input& input, Journal& journal);

}  // namespace eofkit::analysis
