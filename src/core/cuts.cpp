#include "core/cuts.hpp"

namespace eofkit {

Cuts::Cuts(std::vector<std::vector<Range>> ranges) : ranges_(std::move(ranges)) {
  for (const std::vector<Range>& own : ranges_) counts_.push_back(std::ssize(own));
}

Box Cuts::box(Index number) const {
  Box box(ranges_.size());
  for (Index d = std::ssize(box) - 1; d >= 0; number /= counts_[d--])
    box[d] = ranges_[d][number % counts_[d]];
  return box;
}

Shape Cuts::largest() const {
  Shape shape;
  for (const std::vector<Range>& own : ranges_)
    shape.push_back(own.empty() ? 0 : std::ranges::max(own, {}, &Range::size).size());
  return shape;
}

std::vector<Index> Cuts::blocks_in(const Box& region) const {
  Box touched;
  for (std::size_t d = 0; d < region.size(); ++d) {
    const std::vector<Range>& own = ranges_[d];
    touched.push_back({std::ranges::upper_bound(own, region[d].begin, {}, &Range::end) - own.begin(),
                       std::ranges::lower_bound(own, region[d].end, {}, &Range::begin) - own.begin()});
  }
  return sums_of_offsets(box_offsets(touched, strides_of(counts_)));
}

}  // namespace eofkit
