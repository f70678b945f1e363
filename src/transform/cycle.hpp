// Fitting and removing one point's climatology.
#pragma once

#include "cf/time/annual_cycle.hpp"
#include "linalg/normal_equations.hpp"

namespace eofkit::transform {

/// One point's values: a number for each part, which is a step or a pool of steps.
struct PartValues {
  std::span<double> means;        ///< NaN for missing.
  std::span<const double> pools;  ///< The numbers of each as `cf::pool` lays them out; empty for steps.
  double origin = 0;  ///< One of the values. Sums start from it, to keep a huge offset out of them.
  bool is_complete = false;

  [[nodiscard]] Index width() const { return std::ssize(pools) / std::ssize(means); }
  [[nodiscard]] double count(Index part) const {
    return pools.empty() ? 1 : pools[part * width() + cf::pool::count];
  }
};

class Cycle {
 public:
  struct Part {
    Index group = 0;
    bool in_base = false;
    double years = 0;  ///< For a step of a harmonic cycle.
  };

  /// One for each thread.
  struct Workspace {
    std::vector<double> sums;
    std::vector<double> counts;
    std::vector<double> values;
    linalg::NormalEquations equations{cf::harmonic_terms};
  };

  Cycle() = default;
  /// In a fit with gaps, `damping` is added to each harmonic's own sum of squares.
  Cycle(cf::AnnualCycle kind, std::vector<Part> parts, double damping = 0);

  [[nodiscard]] Index terms() const { return kind_.terms(); }

  /// By least squares on the valid values in the base. A group that has none gets NaN. Values that the base
  /// is too sparse to reach become gaps.
  void fit(const PartValues& values, std::span<double> coefficients, Workspace& workspace) const;
  void remove(const PartValues& values, std::span<const double> coefficients, Workspace& workspace) const;

 private:
  /// Consecutive parts that are all in the base or all not, and whose groups stay the same or rise by one.
  /// Rising ones are added to consecutive lanes, of which there are several for each group.
  struct Segment {
    Range parts;
    Index first_lane = 0;
    bool rises = false;
    bool in_base = false;
  };

  /// The parts of one time of day, with those in the base first.
  struct Group {
    std::vector<Index> parts;
    Index in_base = 0;
    linalg::Dense waves;                                   ///< A row for each part.
    linalg::NormalEquations complete{cf::harmonic_terms};  ///< Factorised, for steps without gaps.
  };

  void cut_segments();
  void tabulate_waves();
  void fit_means(const PartValues& values, std::span<double> coefficients, Workspace& workspace) const;
  void remove_means(std::span<double> means, std::span<const double> coefficients,
                    Workspace& workspace) const;
  [[nodiscard]] static std::span<double> gathered(const Group& group, std::span<double> means,
                                                  Workspace& workspace);
  void fit_with_gaps(const Group& group, const PartValues& values, std::span<double> coefficients,
                     Workspace& workspace) const;
  /// Their means over the valid steps of a group's part.
  [[nodiscard]] static cf::Waves waves_of(const Group& group, Index i, const PartValues& values);

  cf::AnnualCycle kind_;
  std::vector<Part> parts_;
  double damping_ = 0;
  Index lanes_ = 0;
  std::vector<Segment> segments_;
  std::vector<Group> groups_;
};

}  // namespace eofkit::transform
