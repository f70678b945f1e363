// Two fields over the same samples. Each has its own pipeline, calendar and matrix, and they share one plan
// of memory.
#pragma once

#include <array>
#include <deque>

#include "analysis/prepared_matrix.hpp"

namespace eofkit::analysis {

/// Arrays of two hold the left field, and then the right.
inline constexpr std::array both_sides = {FieldScope::left, FieldScope::right};

/// The two as far as metadata settles them. The same on every rank.
class OpenPair {
 public:
  /// Collective. The run has a right field. Throws an input error for all that can be refused before the long
  /// read.
  OpenPair(runtime::RunContext& context, const spec::Matrix& left, const spec::Matrix& right);

  [[nodiscard]] OpenMatrix& operator[](std::size_t side) { return sides_.at(side); }
  [[nodiscard]] const OpenMatrix& operator[](std::size_t side) const { return sides_.at(side); }

  [[nodiscard]] std::vector<const dataset::Field*> sources() const;
  [[nodiscard]] std::vector<std::string> describe_weights() const;
  /// Collective. What preparing both takes. The method adds its own parts.
  [[nodiscard]] Workload workload(const SvdOptions& svd, const runtime::RunContext& context) const;

  /// The runs of samples that are evenly spaced in both fields. They are final once the fields are prepared.
  /// Throws an input error that blames `option` for uneven steps. Not collective.
  [[nodiscard]] std::vector<Range> even_pieces(std::string_view option) const;

 private:
  std::deque<OpenMatrix> sides_;
};

/// Collective. Reads, prepares and weights each field by itself. A sample that either lacks is left out of
/// both, so the matrices have the same columns.
[[nodiscard]] std::array<PreparedMatrix, 2> prepare_pair(runtime::RunContext& context, OpenPair& open,
                                                         const Workload& workload, MatrixPlan plan,
                                                         Resumption resumption);

/// Collective. What a rank has left beside both matrices.
[[nodiscard]] Index spare_bytes(const runtime::Machine& machine,
                                const std::array<PreparedMatrix, 2>& matrices);

}  // namespace eofkit::analysis
