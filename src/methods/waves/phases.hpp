// The rule for signs, as it applies to complex modes.
#pragma once

#include "methods/modes.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::methods {

/// Collective. In each mode, the pattern's entry at which √w × pattern has the largest magnitude. Ties are
/// settled as by `modes_to_flip`.
[[nodiscard]] std::vector<std::complex<double>> peak_entries(const parallel::Communicator& comm,
                                                             parallel::ThreadPool& pool,
                                                             std::span<const Index> points,
                                                             std::span<const double> weights,
                                                             const Modes& modes);

/// The same for `count` patterns that are not held. `sweep` visits this rank's rows of them, with a real and
/// an imaginary column for each.
[[nodiscard]] std::vector<std::complex<double>> peak_entries(
    const parallel::Communicator& comm, parallel::ThreadPool& pool, std::span<const Index> points,
    std::span<const double> weights, Index count,
    const std::function<void(const linalg::TallMatrix::Reader&)>& sweep);

/// Turns each pattern so that this entry of it becomes real and positive, and its series the other way. It
/// can throw if the patterns are in a file.
void make_positive(parallel::ThreadPool& pool, std::span<const std::complex<double>> entries, Modes& modes);

}  // namespace eofkit::methods
