#pragma once

#include "core/box.hpp"

namespace eofkit {

/// An array cut into blocks that need not be equal, numbered row-major.
class Cuts {
 public:
  Cuts() = default;
  /// For each dimension, consecutive ranges.
  explicit Cuts(std::vector<std::vector<Range>> ranges);

  [[nodiscard]] const std::vector<Range>& along(Index dimension) const { return ranges_[dimension]; }
  [[nodiscard]] Index count() const { return volume(counts_); }
  [[nodiscard]] Box box(Index number) const;
  /// The longest range along each dimension.
  [[nodiscard]] Shape largest() const;
  /// The numbers of the blocks that meet `region`, ascending.
  [[nodiscard]] std::vector<Index> blocks_in(const Box& region) const;

 private:
  std::vector<std::vector<Range>> ranges_;
  Shape counts_;
};

}  // namespace eofkit
