// Prints the leading singular values of a matrix whose rows are spread over the ranks.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <vector>

#include <eofkit/svd.hpp>
#include <mpi.h>

namespace {

constexpr std::int64_t rows = 301;
constexpr std::int64_t columns = 40;

/// An element of one of the orthonormal sine vectors of that length.
double sine(std::int64_t mode, std::int64_t index, std::int64_t length) {
  const auto span = static_cast<double>(length + 1);
  return std::sqrt(2 / span) * std::sin(std::numbers::pi * static_cast<double>(mode * (index + 1)) / span);
}

/// Of the matrix whose singular values are 60, 60/2, 60/3 and so on.
double element(std::int64_t row, std::int64_t column) {
  double sum = 0;
  for (std::int64_t mode = 1; mode <= columns; ++mode)
    sum += 60 / static_cast<double>(mode) * sine(mode, row, rows) * sine(mode, column, columns);
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const std::int64_t first = rows * rank / ranks;
  const std::int64_t end = rows * (rank + 1) / ranks;
  std::vector<double> values;
  for (std::int64_t row = first; row < end; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) values.push_back(element(row, column));
  }

  const eofkit::RowBlock<double> block{.data = values.data(), .rows = end - first, .columns = columns};
  const eofkit::SvdResult result = eofkit::svd(MPI_COMM_WORLD, block, {.modes = 5});
  if (rank == 0) {
    for (const double value : result.singular_values) std::printf("%.12g\n", value);
  }
  MPI_Finalize();
}
