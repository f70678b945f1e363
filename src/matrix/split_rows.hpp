#pragma once

#include "linalg/kernels/kernels.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::matrix {

/// Lets float64 rows serve float32 passes, at half the traffic and in the same memory. Each row is rearranged
/// in place, as its values rounded to float32 followed by the bits that restore them.
///
/// A row is first scaled by a power of two, so that it fits float32 in any units. Joining gives back every
/// value exactly, except that those under 2⁻¹²⁰ of their row's largest become zero.
class SplitRows {
 public:
  using Visitor = std::function<void(const linalg::Panel& panel, Index first_row)>;

  /// For a rank's rows, all of which are whole.
  explicit SplitRows(Index rows) : exponents_(rows, whole) {}

  /// Each visits a panel of float64 rows in parts: as float32 with weights to match, or as they were. Rows
  /// that are in the other form are changed just before, so that they are still in cache.
  void visit_rounded(parallel::ThreadPool& pool, const linalg::Panel& panel, Index first_row,
                     const Visitor& visit);
  void visit_whole(parallel::ThreadPool& pool, const linalg::Panel& panel, Index first_row,
                   const Visitor& visit);

 private:
  static constexpr std::int16_t whole = std::numeric_limits<std::int16_t>::min();

  /// Splits or joins the rows of each part of the panel, and then visits the part.
  void in_parts(parallel::ThreadPool& pool, const linalg::Panel& panel, Index first_row, bool splits,
                const std::function<void(Range rows)>& visit_part);

  std::vector<std::int16_t> exponents_;  ///< Of the power of two that was taken out of each row.
};

}  // namespace eofkit::matrix
