#pragma once

#include <numeric>

#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"
#include "matrix/presummed_operator.hpp"
#include "support/fixtures.hpp"

namespace eofkit::test {

/// An operator on a matrix whose rows are split evenly among the ranks. Collective.
class HeldMatrix {
 public:
  HeldMatrix(const linalg::Dense& whole, std::span<const double> all_weights, bool presummed = false,
             const parallel::Communicator& comm = world())
      : own(even_share(whole.rows(), comm.size(), comm.rank())),
        labels(own.size()),
        transposed_(linalg::transposed(whole.view().row_block(own))),
        weights_(all_weights.begin() + own.begin, all_weights.begin() + own.end) {
    std::iota(labels.begin(), labels.end(), own.begin);
    for (Index i = 0; i < own.size(); ++i) rows_.push_back(transposed_.col(i).data());
    source_.emplace(linalg::Panel{std::span<const double* const>(rows_), weights_, whole.cols()});
    op = std::make_unique<matrix::CpuOperator>(comm, pool_, *source_, journal_);
    squared_norm = matrix::CpuOperator(comm, pool_, *source_, journal_).squared_norm({});
    if (!presummed) return;
    linalg::Dense gram(whole.cols(), whole.cols());
    matrix::CpuOperator(comm, pool_, *source_, journal_).add_local_gram({}, gram);
    op = std::make_unique<matrix::PresummedOperator>(std::move(op), std::move(gram));
  }

  Range own;
  std::vector<Index> labels;
  std::unique_ptr<matrix::LinearOperator> op;
  double squared_norm = 0;

 private:
  linalg::Dense transposed_;
  std::vector<double> weights_;
  std::vector<const double*> rows_;
  std::optional<matrix::ResidentRows> source_;
  parallel::ThreadPool pool_{world().size() == 1 ? 2 : 1};
  Journal journal_;
};

/// These columns of a matrix, with each row less its mean over them.
inline linalg::Dense centred_at(const linalg::Dense& matrix, std::span<const Index> samples) {
  linalg::Dense result(matrix.rows(), std::ssize(samples));
  for (Index i = 0; i < matrix.rows(); ++i) {
    double mean = 0;
    for (const Index t : samples) mean += matrix(i, t) / real(result.cols());
    for (Index j = 0; j < result.cols(); ++j) result(i, j) = matrix(i, samples[j]) - mean;
  }
  return result;
}

}  // namespace eofkit::test
