// Filling gaps from the leading modes, in the manner of DINEOF (Beckers and Rixen 2003).
//
// Given the modes' series, a row's gaps follow from a small least-squares fit to its valid values. So the
// filled values need not be stored while they settle: each pass fills every row afresh, and makes one step of
// subspace iteration on the result.
#pragma once

#include "core/journal.hpp"
#include "matrix/panel_source.hpp"
#include "parallel/progress.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// What a row is fitted with.
struct GapModel {
  linalg::Dense basis;  ///< Orthonormal: a constant, and then the modes' series.
  /// For each, the noise's variance over its own. This damps a term that the valid values hardly show.
  std::vector<double> damping;

  [[nodiscard]] Index modes() const { return basis.cols() - 1; }
  void serialize(auto& archive) { archive(basis, damping); }
};

struct GapFilling {
  GapModel model;
  /// On held-out values: the weighted root-mean-square error, and that over the error of each point's mean.
  /// NaN if there were none to hold out.
  double error = 0;
  double relative_error = 0;
  double last_change = 0;  ///< Of the modes, relative to their size.
  Index passes = 0;

  [[nodiscard]] bool has_settled() const { return last_change < 1e-3; }
};

/// Collective. `rows` have NaN in their gaps, and `labels` tell them apart over all ranks. `follows` says
/// which samples come straight after the one before. With 0 `modes`, it takes as many as best predict the
/// held-out values. Its progress is kept under `name`.
[[nodiscard]] GapFilling settle_gaps(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                     const matrix::PanelSource& rows, std::span<const Index> labels,
                                     const std::vector<bool>& follows, Index modes,
                                     parallel::Progress& progress, const Journal& journal,
                                     const std::string& name = "filling");

/// What `settle_gaps` holds on a rank.
[[nodiscard]] double gap_filling_bytes(Index rows, Index samples, Index modes, int threads);

/// Fills some rows for good, and if it `centres` them again, gives the mean that each had then. It also gives
/// their sums of squares.
template <class Value>
void fill_gaps(parallel::ThreadPool& pool, const GapModel& model, bool centres, std::span<Value* const> rows,
               std::span<double> shifts, std::span<double> squares);

}  // namespace eofkit::methods
