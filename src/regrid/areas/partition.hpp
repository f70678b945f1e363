// Intervals of latitude or of longitude, and the pieces into which they cut the whole axis.
#pragma once

#include <array>
#include <span>

#include "regrid/mesh.hpp"

namespace eofkit::regrid {

enum class Along { latitude, longitude };

/// In degrees. One of longitude runs eastwards from `low`, past the seam if need be.
struct Span {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool is_empty() const { return !(low < high); }
};

[[nodiscard]] inline Span span_of(const Intervals& axis, Index entry) {
  return {axis.bounds[2 * entry], axis.bounds[2 * entry + 1]};
}

/// Within ±90° or ±180°. The second is empty unless the span crosses the date line.
[[nodiscard]] std::array<Span, 2> standard_parts(Along axis, Span span);

/// The difference of the sines of latitude, or the radians of longitude: their product is an area.
[[nodiscard]] double size_of(Along axis, Span span);

struct LatLonBox {
  Span latitudes;
  Span longitudes;

  [[nodiscard]] double area() const {
    return size_of(Along::latitude, latitudes) * size_of(Along::longitude, longitudes);
  }
};

/// The whole axis, cut at 0° and at the ends of some spans, which may overlap or leave gaps.
class Partition {
 public:
  struct Owner {
    Span span;
    Index number;
  };

  Partition(Along axis, std::span<const Owner> owners);
  /// An entry's number is `stride` times its position.
  Partition(Along axis, const Intervals& intervals, Index stride = 1);

  [[nodiscard]] Index size() const { return std::ssize(edges_) - 1; }
  /// Ascending, and one more than the pieces.
  [[nodiscard]] const std::vector<double>& edges() const { return edges_; }
  /// The numbers of the spans that hold a piece.
  [[nodiscard]] std::span<const Index> owners(Index piece) const {
    return std::span(numbers_).subspan(starts_[piece], starts_[piece + 1] - starts_[piece]);
  }

  /// Calls `visit(number, size)` for each piece of each owner's overlap with `span`.
  void for_each_overlap(Span span, const auto& visit) const {
    for (const Span part : standard_parts(axis_, span)) {
      if (part.is_empty()) continue;
      for (Index piece = piece_at(part.low); edges_[piece] < part.high; ++piece) {
        const Span common{std::max(part.low, edges_[piece]), std::min(part.high, edges_[piece + 1])};
        for (const Index number : owners(piece)) visit(number, size_of(axis_, common));
      }
    }
  }

 private:
  [[nodiscard]] Index piece_at(double degrees) const {
    return std::ranges::upper_bound(edges_, degrees) - edges_.begin() - 1;
  }

  Along axis_;
  std::vector<double> edges_;
  std::vector<Index> starts_;
  std::vector<Index> numbers_;
};

}  // namespace eofkit::regrid
