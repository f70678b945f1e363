// One variable's prepared rows, held as for an analysis, and brought together in sheets.
#pragma once

#include "analysis/field_rows.hpp"
#include "analysis/prepared/prepared_field.hpp"
#include "analysis/prepared/sheet.hpp"

namespace eofkit::analysis {

/// All members are collective.
class HeldRows {
 public:
  /// Reads and prepares the rows, and fills their gaps from the modes if that is asked for.
  HeldRows(PreparedField& field, Index variable, const Workload& workload, bool keeps_repeats);

  /// Each sheet comes to one of the ranks `takers`: if it can, to that which holds most of it. Every rank
  /// calls `take` once in each round, whether or not its sheet has places.
  void deal(Sheet& sheet, std::span<const Index> takers, const std::function<void()>& take);
  /// For this rank's rows, and not collective.
  void visit_fits(const FitVisitor& visit) const;

 private:
  /// Those of this rank, by their places.
  [[nodiscard]] std::span<const Index> rows_in(Range places) const;
  [[nodiscard]] std::vector<Index> choose_homes(const Sheet& sheet, std::span<const Index> takers) const;
  void send(std::span<const Index> rows, int home, parallel::Mailbox& mailbox);

  PreparedField& field_;
  FieldRows rows_;
  Index series_bytes_;
  std::vector<Index> places_;  ///< Of each row.
  std::vector<Index> order_;
};

}  // namespace eofkit::analysis
