#pragma once

#include <map>

#include "linalg/kernels/sliding_sums.hpp"

namespace eofkit::linalg {

/// The Hilbert transform H of a series, which turns cosines into sines, so that x + i H x is the analytic
/// signal. Each piece is transformed alone, in O(n log n). H is skew-symmetric, and takes no notice of a
/// piece's mean.
///
/// A piece is taken as periodic, as by one FFT of its length. A `padded` one goes on at its mean on both
/// sides, so that its ends do not meet, and the result is centred over the piece.
class Hilbert {
 public:
  /// One for each thread.
  struct Workspace {
    std::vector<double> extended;
    SlidingSums::Workspace sums;
  };

  /// The `pieces` cover the series in order.
  Hilbert(std::vector<Range> pieces, bool padded);

  /// What one of these holds at most, with so many workspaces.
  [[nodiscard]] static double bytes(Index length, Index workspaces);

  [[nodiscard]] Index length() const { return pieces_.back().end; }
  /// result ← H x. They may be the same.
  void apply(std::span<const double> x, std::span<double> result, Workspace& workspace) const;
  /// ‖H x‖². Without padding it takes no transform.
  [[nodiscard]] double squared_norm(std::span<const double> x, Workspace& workspace) const;

 private:
  /// The result lies in the workspace.
  [[nodiscard]] std::span<const double> of_piece(std::span<const double> x, Workspace& workspace) const;

  std::vector<Range> pieces_;
  bool padded_;
  std::map<Index, SlidingSums> convolutions_;  ///< For each length of a piece.
};

}  // namespace eofkit::linalg
