#include "matrix/split_rows.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "core/vectorised.hpp"

namespace eofkit::matrix {
namespace {

/// Rows for each thread. Fewer would not pay for a kernel's packing of its vectors.
constexpr Index rows_changed_at_once = 384;
constexpr Index rows_visited_at_once = 8192;

/// Of the largest magnitude, within the range in which its inverse exists.
EOFKIT_VECTORISED int exponent_of(const double* row, Index columns) {
  double largest = 0;
#pragma omp simd simdlen(16) reduction(max : largest)
  for (Index t = 0; t < columns; ++t) largest = std::abs(row[t]) > largest ? std::abs(row[t]) : largest;
  return std::clamp(std::ilogb(largest), -1000, 1000);
}

/// A float64 is within 2²⁸ steps of its rounding, so the difference of their low words tells the rest.
EOFKIT_VECTORISED void split_values(const double* row, Index columns, double factor, float* high,
                                    std::uint32_t* low) {
#pragma omp simd simdlen(8)
  for (Index t = 0; t < columns; ++t) {
    const double scaled = std::abs(row[t] * factor) < 0x1p-120 ? 0 : row[t] * factor;
    high[t] = static_cast<float>(scaled);
    low[t] = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(scaled) -
                                        std::bit_cast<std::uint64_t>(double{high[t]}));
  }
}

EOFKIT_VECTORISED void join_values(const float* high, const std::int32_t* low, Index columns, double factor,
                                   double* row) {
#pragma omp simd simdlen(8)
  for (Index t = 0; t < columns; ++t)
    row[t] = factor * std::bit_cast<double>(std::bit_cast<std::int64_t>(double{high[t]}) + low[t]);
}

/// One thread's room for the halves of a row.
class Halves {
 public:
  explicit Halves(Index columns) : high_(columns), low_(columns) {}

  std::int16_t split(double* row) {
    const int exponent = exponent_of(row, columns());
    split_values(row, columns(), std::ldexp(1.0, -exponent), high_.data(),
                 reinterpret_cast<std::uint32_t*>(low_.data()));
    std::memcpy(row, high_.data(), half_bytes());
    std::memcpy(reinterpret_cast<std::byte*>(row) + half_bytes(), low_.data(), half_bytes());
    return static_cast<std::int16_t>(exponent);
  }

  void join(double* row, int exponent) {
    std::memcpy(high_.data(), row, half_bytes());
    std::memcpy(low_.data(), reinterpret_cast<std::byte*>(row) + half_bytes(), half_bytes());
    join_values(high_.data(), low_.data(), columns(), std::ldexp(1.0, exponent), row);
  }

 private:
  [[nodiscard]] Index columns() const { return std::ssize(high_); }
  [[nodiscard]] Index half_bytes() const { return columns() * bytes_of<float>; }

  std::vector<float> high_;
  std::vector<std::int32_t> low_;
};

}  // namespace

void SplitRows::in_parts(parallel::ThreadPool& pool, const linalg::Panel& panel, Index first_row, bool splits,
                         const std::function<void(Range)>& visit_part) {
  const std::span<const double* const> rows = std::get<1>(panel.rows);
  const std::span<std::int16_t> exponents = std::span(exponents_).subspan(first_row, rows.size());
  const auto must_change = [&](std::int16_t exponent) { return (exponent == whole) == splits; };
  const bool changes = std::ranges::any_of(exponents, must_change);
  const Index step = pool.size() * (changes ? rows_changed_at_once : rows_visited_at_once);
  for (Index first = 0; first < panel.size(); first += step) {
    const Range part = intersect({first, first + step}, {0, panel.size()});
    pool.share(changes ? part.size() : 0, [&](Range share, int /*worker*/) {
      Halves halves(share.empty() ? 0 : panel.columns);
      for (Index i = first + share.begin; i < first + share.end; ++i) {
        if (!must_change(exponents[i])) continue;
        auto* const row = const_cast<double*>(rows[i]);  // Their owner has lent them for this.
        splits ? void(exponents[i] = halves.split(row))
               : halves.join(row, std::exchange(exponents[i], whole));
      }
    });
    visit_part(part);
  }
}

void SplitRows::visit_rounded(parallel::ThreadPool& pool, const linalg::Panel& panel, Index first_row,
                              const Visitor& visit) {
  std::vector<const float*> rows;
  std::vector<double> weights;
  in_parts(pool, panel, first_row, true, [&](Range part) {
    rows.clear();
    weights.clear();
    for (Index i = part.begin; i < part.end; ++i) {
      rows.push_back(reinterpret_cast<const float*>(std::get<1>(panel.rows)[i]));
      weights.push_back(std::ldexp(panel.weights[i], 2 * exponents_[first_row + i]));
    }
    visit({std::span(std::as_const(rows)), weights, panel.columns}, first_row + part.begin);
  });
}

void SplitRows::visit_whole(parallel::ThreadPool& pool, const linalg::Panel& panel, Index first_row,
                            const Visitor& visit) {
  in_parts(pool, panel, first_row, false,
           [&](Range part) { visit(panel.part(part), first_row + part.begin); });
}

}  // namespace eofkit::matrix
