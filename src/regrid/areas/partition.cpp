#include "regrid/areas/partition.hpp"

#include <numeric>

#include "regrid/place.hpp"

namespace eofkit::regrid {
namespace {

std::vector<Partition::Owner> owners_along(const Intervals& intervals, Index stride) {
  std::vector<Partition::Owner> owners;
  for (Index i = 0; i < std::ssize(intervals.centres); ++i)
    owners.push_back({span_of(intervals, i), i * stride});
  return owners;
}

}  // namespace

std::array<Span, 2> standard_parts(Along axis, Span span) {
  if (!(std::abs(span.low) < 1e5 && std::abs(span.high) < 1e5)) return {};
  if (axis == Along::latitude) return {Span{std::max(span.low, -90.0), std::min(span.high, 90.0)}};
  if (span.high - span.low >= 360) return {Span{-180, 180}};
  const double west = wrapped_longitude(span.low);
  const double east = wrapped_longitude(span.high);
  if (west <= east) return {Span{west, east}};
  return {Span{west, 180}, Span{-180, east}};
}

double size_of(Along axis, Span span) {
  double size = 0;
  for (const Span part : standard_parts(axis, span)) {
    if (part.is_empty()) continue;
    const double angle = (part.high - part.low) * radians_per_degree;
    if (axis == Along::longitude) {
      size += angle;
    } else {
      const double from_pole =
          std::min((90 - part.low) + (90 - part.high), (90 + part.low) + (90 + part.high));
      size += 2 * std::sin(from_pole / 2 * radians_per_degree) * std::sin(angle / 2);
    }
  }
  return size;
}

Partition::Partition(Along axis, const Intervals& intervals, Index stride)
    : Partition(axis, owners_along(intervals, stride)) {}

Partition::Partition(Along axis, std::span<const Owner> owners) : axis_(axis) {
  const double end = axis == Along::latitude ? 90 : 180;
  std::vector<Owner> parts;
  edges_ = {-end, 0, end};
  for (const Owner& owner : owners) {
    for (const Span part : standard_parts(axis, owner.span)) {
      if (part.is_empty()) continue;
      parts.push_back({part, owner.number});
      edges_.insert(edges_.end(), {part.low, part.high});
    }
  }
  edges_ = sorted_distinct(std::move(edges_));
  edges_.shrink_to_fit();

  std::vector<std::pair<Index, Index>> holdings;
  for (const Owner& part : parts) {
    for (Index piece = piece_at(part.span.low); edges_[piece] < part.span.high; ++piece)
      holdings.emplace_back(piece, part.number);
  }
  std::ranges::sort(holdings);
  starts_.resize(edges_.size());
  numbers_.reserve(holdings.size());
  for (const auto& [piece, number] : holdings) {
    ++starts_[piece + 1];
    numbers_.push_back(number);
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

}  // namespace eofkit::regrid
