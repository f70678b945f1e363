#include "linalg/general/general.hpp"

#include "linalg/fortran.hpp"

namespace eofkit::linalg {

GeneralEigenpairs general_eigenpairs(Dense square) {
  const Index order = square.rows();
  require(order > 0 && square.cols() == order, "a square matrix");
  GeneralEigenpairs pairs{.vectors = Dense(order, order)};
  const View a = square;
  const View vectors = pairs.vectors;
  std::vector<double> real_parts(order);
  std::vector<double> imaginary_parts(order);
  std::vector<double> work(136 * order);  // Enough for the blocked forms.
  int info = 0;
  dgeev_("N", "V", Int(order), a.data, Int(a.stride), real_parts.data(), imaginary_parts.data(), nullptr,
         Int(1), vectors.data, Int(vectors.stride), work.data(), Int(std::ssize(work)), &info, 1, 1);
  check_info(info, "dgeev");
  for (Index j = 0; j < order; ++j) pairs.values.emplace_back(real_parts[j], imaginary_parts[j]);
  return pairs;
}

std::optional<Dense> solve_general(Dense a, Dense b) {
  require(a.rows() == a.cols() && b.rows() == a.rows(), "a square system");
  std::vector<int> pivots(a.rows());
  int info = 0;
  dgesv_(Int(a.rows()), Int(b.cols()), a.view().data, Int(a.view().stride), pivots.data(), b.view().data,
         Int(b.view().stride), &info);
  if (info > 0) return std::nullopt;
  check_info(info, "dgesv");
  return b;
}

}  // namespace eofkit::linalg
