#include "analysis/prepared/sheet.hpp"

#include <array>

namespace eofkit::analysis {
namespace {

/// A strip of rows is so narrow that their cache lines last from one sample to the next.
template <class Value>
void read_strips(std::span<const std::byte* const> series, std::span<const Index> samples,
                 const load::Survey::LineVisitor& visit) {
  std::array<double, Sheet::strip_places> buffer;  // NOLINT(*-member-init)
  for (Index first = 0; first < std::ssize(series); first += std::ssize(buffer)) {
    const std::span<double> line(buffer.data(), std::min(std::ssize(buffer), std::ssize(series) - first));
    for (const Index sample : samples) {
      for (Index i = 0; i < std::ssize(line); ++i)
        line[i] = reinterpret_cast<const Value*>(series[first + i])[sample];
      visit(sample, first, line);
    }
  }
}

}  // namespace

Sheet::Sheet(Shape grid, BlockGrid blocks, Index most_blocks, Index columns, Index value_size)
    : grid_(std::move(grid)),
      blocks_(std::move(blocks)),
      most_blocks_(most_blocks),
      value_size_(value_size),
      no_series_(columns * value_size, std::byte{0xFF}),
      memory_(most_blocks * volume(blocks_.block()) * columns * value_size) {}

Range Sheet::places_of(Range some_blocks) const {
  const auto first_place = [&](Index block) {
    return block < blocks_.count() ? position_in(whole(grid_), blocks_.box(block), 0) : volume(grid_);
  };
  return {first_place(some_blocks.begin), first_place(some_blocks.end)};
}

void Sheet::read(Range places, std::span<const Index> samples, const load::Survey::LineVisitor& visit) const {
  (value_size_ == bytes_of<float>
       ? read_strips<float>
       : read_strips<double>)(std::span(series_).subspan(places.begin - places_.begin, places.size()),
                              samples, visit);
}

void Sheet::copy_series(Index place, std::span<double> values) const {
  const std::byte* series = series_[place - places_.begin];
  value_size_ == bytes_of<float>
      ? std::copy_n(reinterpret_cast<const float*>(series), values.size(), values.begin())
      : std::copy_n(reinterpret_cast<const double*>(series), values.size(), values.begin());
}

void Sheet::start(Range own_blocks) {
  own_blocks_ = intersect(own_blocks, {0, blocks_.count()});
  places_ = places_of(own_blocks_);
  series_.assign(places_.size(), no_series_.data());
}

}  // namespace eofkit::analysis
