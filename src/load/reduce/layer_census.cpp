#include "load/reduce/layer_census.hpp"

#include <cmath>
#include <numbers>

namespace eofkit::load {

LayerCensus::LayerCensus(Index columns, Index layers)
    : fullest_(columns), largest_mark_(std::floor(65535 / real(layers))) {}

double LayerCensus::mark(Index layer) const {
  return std::max(1.0, std::floor(largest_mark_ * (1 - std::fmod(real(layer) * std::numbers::phi, 1) / 4)));
}

bool LayerCensus::is_whole(Index column, double marks) {
  const auto own = static_cast<std::uint16_t>(std::min(marks, 65535.0));
  const std::atomic_ref fullest(fullest_[column].marks);
  std::uint16_t known = fullest.load(std::memory_order_relaxed);
  while (known < own && !fullest.compare_exchange_weak(known, own, std::memory_order_relaxed)) {
  }
  if (known != 0 && known != own) is_uneven_.store(true, std::memory_order_relaxed);
  return own >= known;
}

bool LayerCensus::settle(const parallel::Communicator& comm) {
  constexpr Index piece = mebibyte;
  for (Index first = 0; first < std::ssize(fullest_); first += piece) {
    const std::span all = std::span(fullest_).subspan(first, std::min(piece, std::ssize(fullest_) - first));
    const std::vector own(all.begin(), all.end());
    comm.all_merge(all);
    if (!std::ranges::equal(own, all, [](Fullest here, Fullest anywhere) {
          return here.marks == 0 || here.marks == anywhere.marks;
        }))
      is_uneven_ = true;
  }
  return comm.sum<Index>(is_uneven_ ? 1 : 0) > 0;
}

}  // namespace eofkit::load
