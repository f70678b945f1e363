#pragma once

#include "analysis/two_reads/banded_rows.hpp"
#include "matrix/presummed_operator.hpp"

namespace eofkit::analysis {

/// For a matrix in bands, where a product is a read of the source. It takes the last band first, which is the
/// likeliest to be in the system's cache. With checkpoints each band's share is logged, and a later run that
/// asks for the same product reads only the other bands.
class BandOperator final : public matrix::PresummedOperator {
 public:
  /// `variables` are those of the operator within, in its order. It refers to them and to the journal.
  BandOperator(std::unique_ptr<LinearOperator> inner, std::optional<linalg::Dense> gram,
               std::vector<const BandedRows*> variables, Resumption resumption, const Journal& journal)
      : PresummedOperator(std::move(inner), std::move(gram)),
        variables_(std::move(variables)),
        resumption_(resumption),
        journal_(journal) {}

  /// As a whole product, which is what a later run will ask for.
  void project(linalg::ConstView v, linalg::TallMatrix& projections) override {
    (void)local_product(v, &projections);
  }

 private:
  [[nodiscard]] linalg::Dense multiply(linalg::ConstView v, linalg::TallMatrix* projections,
                                       linalg::Precision precision) override;

  std::vector<const BandedRows*> variables_;
  Resumption resumption_;
  const Journal& journal_;
};

}  // namespace eofkit::analysis
