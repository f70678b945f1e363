// Dense matrices over several ranks or threads. Whatever takes a communicator is collective.
#pragma once

#include "linalg/tall_matrix.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::linalg {

/// Every rank's rows, stacked in rank order. All have the same number of columns.
[[nodiscard]] Dense stack_rows(const parallel::Communicator& comm, ConstView own);

/// Every rank's columns, side by side in rank order. All have the same number of rows.
[[nodiscard]] Dense join_columns(const parallel::Communicator& comm, ConstView own);

/// This rank's even share of the rows of the sum of every rank's `term`, in whole units.
[[nodiscard]] Dense sum_and_share_rows(const parallel::Communicator& comm, ConstView term, Index unit = 1);

/// The lower triangle of C ← C + A Aᵀ. The threads share its columns.
void add_outer_products(parallel::ThreadPool& pool, ConstView a, View c);
/// How many columns of A make that efficient.
[[nodiscard]] constexpr Index outer_product_width(Index order) {
  return std::max<Index>(256, 64 * kibibyte / order);
}

/// Overwrites the first columns of A with A R. The threads share its rows.
void multiply_in_place(parallel::ThreadPool& pool, View a, ConstView r);
/// With several `copies`, those take turns in the columns, and each is multiplied.
void multiply_in_place(const parallel::Communicator& comm, parallel::ThreadPool& pool, TallMatrix& a,
                       ConstView r, Index copies = 1);

}  // namespace eofkit::linalg
