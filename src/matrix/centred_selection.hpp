#pragma once

#include <vector>

#include "core/shared_vector.hpp"
#include "matrix/mapped_operator.hpp"

namespace eofkit::matrix {

/// Takes some samples, and centres each row over them: T = E (I − 1 1ᵀ / p), where E picks the p samples.
class CentredSelection final : public SampleMap {
 public:
  /// `samples` are among `columns`, in any order, and may repeat.
  CentredSelection(Index columns, std::vector<Index> samples)
      : columns_(columns), samples_(std::move(samples)) {}

  [[nodiscard]] Index old_columns() const override { return columns_; }
  [[nodiscard]] Index new_columns() const override { return std::ssize(samples_); }
  void apply(linalg::ConstView v, linalg::View result) const override;
  void apply_transposed(linalg::ConstView z, linalg::View result) const override;

  /// E 1 / p, on which a row's projection is the mean that T takes out.
  [[nodiscard]] linalg::Dense averaging_vector() const;
  /// The selection of the samples so many later. It shares the list.
  [[nodiscard]] CentredSelection shifted(Index lag) const;

 private:
  Index columns_;
  SharedVector<Index> samples_;
  Index lag_ = 0;
};

}  // namespace eofkit::matrix
