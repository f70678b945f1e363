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

/// Turns each pattern so that this entry of it becomes real and positive, and its series the other way. It
/// can throw if the patterns are in a file.
void make_positive(parallel::ThreadPool& pool, std::span<const std::complex<double>> entries, Modes& modes);

}  // namespace eofkit::methods
