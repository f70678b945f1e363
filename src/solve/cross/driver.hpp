#pragma once

#include "eofkit/svd.hpp"
#include "solve/cross/routes.hpp"

namespace eofkit::solve::cross {

struct Covariance {
  Triplets modes;  ///< None if the sides do not covary.
  Total total;
  Solver solver = Solver::automatic;  ///< `gram` for factors, or `block`.

  void serialize(auto& archive) { archive(modes, total, solver); }
};

/// The memory that the solver `wanted` takes for so many modes: at least, and where there is no lack of it.
[[nodiscard]] std::pair<double, double> least_and_useful_bytes(const Extents& shape, Solver wanted,
                                                               Index count);

/// Chooses a route by cost and memory, and sees to repeated values, a goal for the squared covariance, the
/// limit on passes and saved work. Every member is collective.
class Driver {
 public:
  /// `labels` are those of `total_beside`. `spare_bytes` is this rank's free memory besides the matrices.
  Driver(Side& left, Side& right, std::span<const Index> labels, const SvdOptions& options, Index spare_bytes,
         parallel::Progress& progress);

  [[nodiscard]] Covariance solve();
  /// For modes whose computed `residual` has missed the tolerance: takes out what rounding has put in.
  void clean(Covariance& found, double residual);
  /// If that was not enough: iterates from them, to a stricter tolerance. Returns false if there is no room.
  [[nodiscard]] bool polish(Covariance& found, double residual);

 private:
  [[nodiscard]] Covariance solve_afresh();
  /// Empty if factors should be used after all.
  [[nodiscard]] std::optional<Triplets> leading_modes(Index count);
  [[nodiscard]] Covariance by_factors();
  [[nodiscard]] bool fits(const Cost& cost) const;
  [[nodiscard]] Index passes_left() const;
  void keep(const Covariance& found);
  [[noreturn]] void refuse(const Cost& cost, Index count) const;

  Side& left_;
  Side& right_;
  std::span<const Index> labels_;
  SvdOptions options_;
  parallel::Progress& progress_;
  Extents shape_;
  double spare_bytes_;
  Index most_;   ///< Modes.
  double goal_;  ///< The share of the total to cover, or 1.
};

}  // namespace eofkit::solve::cross
