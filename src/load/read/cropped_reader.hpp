#pragma once

#include "load/read/read_ahead.hpp"
#include "load/read/tile_reader.hpp"

namespace eofkit::load {

/// Reads boxes of any variable as it is selected, in the order of its own dimensions. For one thread.
template <class Value>
class CroppedReader {
 public:
  /// If it `decodes`, values are unpacked, and NaN where they are missing. Otherwise they are as stored.
  CroppedReader(OpenVariable& open, const plan::Cropping& cropping, bool decodes)
      : variable_(open.variable()), cropping_(cropping), reader_(open, decodes), decodes_(decodes) {}

  /// Calls `visit(part, values)` for the tiles of `box`. Those that share their steps go together, so that
  /// each file is opened once.
  template <class Visit>
  void read(const Box& box, Visit visit) {
    const Range samples = variable_.time_axis() ? box[*variable_.time_axis()] : Range{0, 1};
    const std::vector<Index> columns = variable_.columns_of(samples);
    const Cuts blocks = cropping_.blocks(variable_.without_time(box));
    const std::vector<Range> stretches = cropping_.stretches(columns);
    ReadAhead ahead(std::ssize(stretches) * blocks.count(), [&](Index i, int /*worker*/) {
      const Range stretch = stretches[i / blocks.count()];
      return reader_.expect({{columns[stretch.begin], columns[stretch.end - 1] + 1},
                             cropping_.hull(blocks.box(i % blocks.count()))});
    });
    Index reads = 0;
    for (const Range stretch : stretches) {
      const Range own = {samples.begin + stretch.begin, samples.begin + stretch.end};
      for (Index number = 0; number < blocks.count(); ++number) {
        ahead.reach(reads++);
        const Box block = blocks.box(number);
        visit(variable_.with_time(block, own),
              read_tile(block, std::span(columns).subspan(stretch.begin, stretch.size())));
      }
    }
  }

  /// Advice that some reader will read `box`. A large one is announced as it is read, and gives false.
  bool expect(const Box& box) {
    if (volume(box) > 4 * cropping_.tile_size()) return false;
    const std::vector<Index> columns =
        variable_.columns_of(variable_.time_axis() ? box[*variable_.time_axis()] : Range{0, 1});
    const auto [first, last] = std::ranges::minmax(columns);
    return last - first < 2 * std::ssize(columns) &&
           reader_.expect({{first, last + 1}, cropping_.hull(variable_.without_time(box))});
  }

 private:
  std::span<const Value> read_tile(const Box& block, std::span<const Index> columns) {
    const plan::Tile tile = {{columns.front(), columns.back() + 1}, cropping_.hull(block)};
    const std::span<Value> stored = reader_.read_in_file_order(tile);
    const std::span<Value> values = stored.first(volume(block) * columns.size());
    if (values.size() < stored.size()) {
      // Indices ascend, so the kept values can move forward in place.
      const Index time = variable_.time_axis().value_or(0);
      const Index line = volume(Box(tile.brick.begin() + time, tile.brick.end()));
      Offsets offsets = cropping_.offsets(block, tile.brick);
      for (std::vector<Index>& slower : std::span(offsets).first(time)) {
        for (Index& offset : slower) offset *= tile.columns.size();
      }
      std::vector<Index> steps;
      for (const Index column : columns) steps.push_back((column - columns.front()) * line);
      dataset::take(stored, with(offsets, time, steps), values);
    }
    const cf::Packing packing = variable_.files()[variable_.file_at(columns.front())].encoding.packing;
    if (decodes_ && packing != cf::Packing()) {
      for (Value& value : values) value = static_cast<Value>(packing.unpack(value));
    }
    return values;
  }

  const dataset::SelectedVariable& variable_;
  const plan::Cropping& cropping_;
  TileReader<Value> reader_;
  bool decodes_;
};

}  // namespace eofkit::load
