#include "load/rows/overflow.hpp"

#include <bit>

namespace eofkit::load {

template <class Value>
void Overflow<Value>::accept(const Piece<Value>& piece, std::span<const Leftovers> leftovers) {
  std::vector<Placement> placements;
  {
    // One lock for the whole piece keeps its new slots consecutive, and so its writes long.
    const std::scoped_lock lock(mutex_);
    for (const Leftovers& some : leftovers) {
      if (some.with_values == 0 && !pages_.contains(some.first_point)) continue;
      Page& page = pages_[some.first_point];
      page.slots.reserve(std::popcount(page.held | some.with_values));
      for (std::uint64_t bits = (page.held & some.points) | some.with_values; bits != 0; bits &= bits - 1) {
        const std::uint64_t bit = bits & -bits;
        const int place = std::popcount(page.held & (bit - 1));
        if ((page.held & bit) == 0) page.slots.insert(page.slots.begin() + place, size_++);
        page.held |= bit;
        placements.push_back({page.slots[place], some.first_position + std::countr_zero(bit)});
      }
    }
  }
  if (!std::ranges::is_sorted(placements, {}, &Placement::slot))
    std::ranges::sort(placements, {}, &Placement::slot);
  if (!placements.empty()) keep(piece, placements);
}

template <class Value>
void Overflow<Value>::move_points_to(std::span<Index> points) {
  for (const auto& [first_point, page] : std::exchange(pages_, {})) {
    auto slot = page.slots.begin();
    for (std::uint64_t bits = page.held; bits != 0; bits &= bits - 1)
      points[*slot++] = first_point + std::countr_zero(bits);
  }
}

template class Overflow<float>;
template class Overflow<double>;

}  // namespace eofkit::load
