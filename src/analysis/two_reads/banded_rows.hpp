// Rows that stay in the source, and come a band at a time: once to be prepared and summed into the Gram
// matrix, and once more for the patterns.
#pragma once

#include "analysis/matrix_plan.hpp"
#include "analysis/two_reads/resumption.hpp"
#include "analysis/two_reads/row_sums.hpp"
#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "transform/series.hpp"

namespace eofkit::analysis {

/// What outlasts a rank's rows, with an entry or a row in each member for each.
struct RowFacts {
  std::vector<Index> points;
  std::vector<double> means;
  std::vector<double> squares;
  linalg::TallMatrix terms;
};

/// This rank's rows of one variable, with a panel for each band. The first bands stay in memory while there
/// is room. Unlike those of other sources, a sweep is collective, and throws on all ranks or on none. A stop
/// waits for the end of a band that can be logged.
class BandedRows : public matrix::PanelSource {
 public:
  /// Collective. Reads bands until each step has had a value, here or in the flags so far, or all are read.
  /// Returns whether each has. The last band is kept for `prepare` if it `comes_first`.
  virtual bool find_steps(std::vector<Index>& step_has_value, bool comes_first, Journal& journal) = 0;

  /// Those that may come to this rank.
  [[nodiscard]] virtual std::vector<Index> possible_points() const = 0;
  /// Collective. Reads and prepares every band, and adds it to the facts and the sums. Throws an input error
  /// for values that `Screen` refuses.
  virtual transform::Record prepare(const transform::Recipe& recipe, RowFacts& facts, RowSums& sums,
                                    Journal& journal) = 0;
  /// Settles which of the prepared rows a sweep visits, and their weights, which the caller keeps alive.
  virtual void use(std::vector<bool> is_used, std::span<const double> weights) = 0;

  /// A sweep takes the bands in turn. These are its parts, and the rows that they visit. `next` is the turn
  /// that will follow, and may be out of range.
  [[nodiscard]] virtual Index turns() const = 0;
  virtual void visit_turn(Index turn, Index next, const Visitor& visit) const = 0;
  [[nodiscard]] virtual Range rows_of(Index turn) const = 0;
  /// For the keys of a log. It tells the variable, its bands and their order.
  [[nodiscard]] virtual std::string name() const = 0;

  /// What a sweep allocates on this rank.
  [[nodiscard]] virtual Index sweep_bytes() const = 0;
  /// Of all reads so far.
  [[nodiscard]] virtual const load::ReadReport& report() const = 0;
};

/// One for each column source of the workload. They refer to the machine and to those.
[[nodiscard]] std::vector<std::unique_ptr<BandedRows>> make_banded_rows(runtime::Machine& machine,
                                                                        const Workload& workload,
                                                                        const MatrixPlan& plan,
                                                                        Resumption resumption);

}  // namespace eofkit::analysis
