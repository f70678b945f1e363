// One self-contained HTML page from a result. docs/report.md describes it.
#pragma once

#include "results/report/contents.hpp"

namespace eofkit::html {

/// The most that a page draws.
inline constexpr Index most_modes = 100;

/// The memory that `write_page` takes at most while it draws the modes of a field, which may be the input's
/// or the saved one.
[[nodiscard]] double page_memory(const dataset::Field& field, Index samples);
[[nodiscard]] double page_memory(const Contents& contents);

struct PageSummary {
  Index modes = 0;
  Index bytes = 0;
  std::vector<std::string> reductions;  ///< What was left out or averaged, as sentences.
};

/// Writes under 10 MB, and leaves the file for the caller to commit. 0 `modes` takes the default. Not
/// collective.
PageSummary write_page(const Contents& contents, Index modes, const io::StagedFile& file,
                       const Journal& journal);

}  // namespace eofkit::html
