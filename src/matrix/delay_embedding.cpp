#include "matrix/delay_embedding.hpp"

#include <numeric>

namespace eofkit::matrix {

DelayEmbedding::DelayEmbedding(Index samples, const std::vector<Index>& starts, Index copies, Index step)
    : step_(step), coverage_(samples) {
  require(!starts.empty() && starts.back() + (copies - 1) * step < samples, "windows among the samples");
  for (const Index start : starts) {
    if (runs_.empty() || runs_.back().end != start) runs_.push_back({start, start});
    ++runs_.back().end;
  }
  const CentredSelection first(samples, starts);
  for (Index lag = 0; lag < copies * step; lag += step) {
    copies_.push_back(first.shifted(lag));
    for (const Range run : runs_) {
      ++coverage_[run.begin + lag];
      if (run.end + lag < samples) --coverage_[run.end + lag];
    }
  }
  std::inclusive_scan(coverage_.begin(), coverage_.end(), coverage_.begin());
}

Stacking DelayEmbedding::stacking() const {
  const Index samples = copies_[0].old_columns();
  const Index windows = copies_[0].new_columns();
  return {.copies = std::ssize(copies_),
          .added_columns = windows - samples,
          .has_means = true,
          .maps_gram =
              real(samples) * real(samples) <= real(std::ssize(copies_)) * real(windows) * real(windows)};
}

// Each sample's square counts once for each copy that has it, less the copies' squared sums over their
// number. A copy's sum is that of the one before, with the samples that enter and leave at the runs' ends.
double DelayEmbedding::squared_norm(linalg::ConstView rows) const {
  const double windows = real(copies_[0].new_columns());
  double total = 0;
  for (Index i = 0; i < rows.cols; ++i) {
    const double* x = rows.col(i).data();
    const auto sum_of = [&](Index begin, Index end) { return std::reduce(x + begin, x + end); };
    double level = 0;  // The first copy's mean, so that an offset costs no digits.
    for (const Range run : runs_) level += sum_of(run.begin, run.end) / windows;
    double squares = 0;
#pragma omp simd simdlen(8) reduction(+ : squares)
    for (Index t = 0; t < rows.rows; ++t) squares += coverage_[t] * (x[t] - level) * (x[t] - level);
    double sum = 0;
    for (Index lag = 0; lag < (std::ssize(copies_) - 1) * step_; lag += step_) {
      for (const Range run : runs_) {
        const Index count = std::min(step_, run.size());
        sum += sum_of(run.end + lag + step_ - count, run.end + lag + step_) -
               sum_of(run.begin + lag, run.begin + lag + count);
      }
      squares -= sum * sum / windows;
    }
    total += squares;
  }
  return total;
}

}  // namespace eofkit::matrix
