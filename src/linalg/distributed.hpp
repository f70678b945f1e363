// Moving dense matrices between ranks. All are collective.
#pragma once

#include "linalg/dense.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::linalg {

/// Every rank's rows, stacked in rank order. All have the same number of columns.
[[nodiscard]] Dense stack_rows(const parallel::Communicator& comm, ConstView own);

/// Every rank's columns, side by side in rank order. All have the same number of rows.
[[nodiscard]] Dense join_columns(const parallel::Communicator& comm, ConstView own);

/// This rank's even share of the rows of the sum of every rank's `term`.
[[nodiscard]] Dense sum_and_share_rows(const parallel::Communicator& comm, ConstView term);

}  // namespace eofkit::linalg
