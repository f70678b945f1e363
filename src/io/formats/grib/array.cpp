#include "io/formats/grib/array.hpp"

#include <cmath>

#include "io/formats/grib/eccodes.hpp"
#include "io/formats/grib/message.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io::grib {
namespace {

/// A tile's steps may each have a file, and the next tile needs the same ones.
constexpr std::size_t most_open_files = 96;

}  // namespace

bool is_plain(const Inventory& inventory, const Series& series) {
  const Scanning scanning(inventory.grid_of(inventory.records[series.first]));
  const auto is_plain_record = [&](Index record) {
    return record < 0 || inventory.records[record].packing.is_plain();
  };
  return !scanning.is_by_column && !scanning.alternates &&
         std::ranges::all_of(series.maps.items, [&](const Map& map) {
           return is_plain_record(map.record) && is_plain_record(map.earlier);
         });
}

SeriesArray::SeriesArray(std::shared_ptr<const Inventory> inventory, std::shared_ptr<const Series> series,
                         Shape shape, Index grid_rank, OpenBytes open)
    : inventory_(std::move(inventory)),
      series_(std::move(series)),
      shape_(std::move(shape)),
      grid_rank_(grid_rank),
      map_(patch_of(whole(shape_))),
      scanning_(inventory_->grid_of(inventory_->records[series_->first])),
      open_(std::move(open)) {}

SeriesArray::Patch SeriesArray::patch_of(const Box& box) const {
  return {grid_rank_ == 2 ? box.end()[-2] : Range{0, 1}, box.back()};
}

std::vector<const Map*> SeriesArray::maps_in(const Box& box) const {
  const Shape strides = strides_of(Shape(shape_.begin(), shape_.end() - grid_rank_));
  std::vector<const Map*> maps;
  for_each_offset(box_offsets(Box(box.begin(), box.end() - grid_rank_), strides),
                  [&](Index place) { maps.push_back(series_->map_at(place)); });
  return maps;
}

void SeriesArray::read(const Box& box, Destination values, Workspace& workspace) const {
  if (box.size() != shape_.size() || intersect(box, whole(shape_)) != box) throw changed_shape();
  if (volume(box) == 0) return;
  const Patch patch = patch_of(box);
  const std::vector<const Map*> maps = maps_in(box);
  Records records;
  for (const Map* map : maps) records.push_back(map == nullptr ? -1 : map->record);
  const auto is_as_stored = [](const Map* map) {
    return map == nullptr || (map->earlier < 0 && map->weight == 1);
  };
  if (std::ranges::all_of(maps, is_as_stored)) return read_records(records, patch, values, workspace);

  // The differences are small beside the sums, so they are taken in double precision.
  const Index size = patch.size();
  std::vector<double> both(2 * size);
  for (Index i = 0; i < std::ssize(maps); ++i) {
    const Map map = maps[i] != nullptr ? *maps[i] : Map{.record = -1};
    read_records({map.record, map.earlier}, patch, std::span(both), workspace);
    std::visit(
        [&]<class Value>(std::span<Value> own) {
          for (Index j = 0; j < size; ++j)
            own[j] = static_cast<Value>(map.weight * both[j] -
                                        (map.earlier < 0 ? 0 : map.earlier_weight * both[size + j]));
        },
        subspan(values, i * size, size));
  }
}

void SeriesArray::expect(std::span<const Box> boxes) const {
  std::map<Index, std::vector<ByteRange>> by_file;
  const auto add = [&](Index number, Patch patch) {
    if (number < 0) return;
    const Record& record = inventory_->records[number];
    const Range bytes = bytes_for(record, patch);
    by_file[record.file].push_back({"", record.message.begin + bytes.begin, bytes.size()});
  };
  for (const Box& box : boxes) {
    for (const Map* map : maps_in(box)) {
      if (map == nullptr) continue;
      add(map->earlier, patch_of(box));
      add(map->record, patch_of(box));
    }
  }
  for (const auto& [file, batch] : by_file) source_of(file)->expect(batch);
}

void SeriesArray::read_records(const Records& records, Patch patch, Destination values,
                               Workspace& workspace) const {
  const auto share_of = [&](Index i) { return subspan(values, i * patch.size(), patch.size()); };
  std::map<Index, std::vector<Index>> by_file;
  for (Index i = 0; i < std::ssize(records); ++i) {
    if (records[i] >= 0) {
      by_file[inventory_->records[records[i]].file].push_back(i);
    } else {
      std::visit([](auto own) { std::ranges::fill(own, NAN); }, share_of(i));
    }
  }
  const auto about_message = [&](const Record& record, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      throw Error(error.kind(),
                  fmt::format("the message at byte {}: {}", record.message.begin, error.draft()));
    }
  };
  const auto arrived = [&](Index i, std::optional<Index> file_size) {
    if (!file_size) throw input_error("it has vanished since the run began. Run again.");
    const Record& record = inventory_->records[records[i]];
    about_message(record, [&] {
      record.packing.is_plain() && is_in_order() ? unpack_patch(record, patch, share_of(i), workspace)
                                                 : decode_whole(record, patch, share_of(i), workspace);
    });
  };
  for (const auto& entry : by_file) {
    about(inventory_->files[entry.first], [&] {
      const std::shared_ptr<const ByteSource> source = source_of(entry.first);
      Batch<Index> batch(source.get(), workspace.bytes, arrived);
      for (const Index i : entry.second) {
        const Record& record = inventory_->records[records[i]];
        Range bytes;
        about_message(record, [&] { bytes = bytes_for(record, patch); });
        workspace.counts.bytes_read += bytes.size();
        batch.add({"", record.message.begin + bytes.begin, bytes.size()}, i);
      }
      batch.finish();
    });
  }
}

Range SeriesArray::bytes_for(const Record& record, Patch patch) const {
  if (!record.packing.is_plain() || !is_in_order()) return {0, record.message.size()};
  const Index width = map_.columns.size();
  return record.packing.bytes_for(
      {patch.rows.begin * width + patch.columns.begin, (patch.rows.end - 1) * width + patch.columns.end});
}

void SeriesArray::unpack_patch(const Record& record, Patch patch, Destination values,
                               Workspace& workspace) const {
  const Index offset = bytes_for(record, patch).begin;
  const Index width = map_.columns.size();
  const Index run = patch.columns == map_.columns ? patch.size() : patch.columns.size();
  for (Index done = 0; done < patch.size(); done += run)
    record.packing.unpack(workspace.bytes.data(), offset,
                          (patch.rows.begin + done / run) * width + patch.columns.begin,
                          subspan(values, done, run));
  workspace.counts.bytes_decoded += patch.size() * bytes_of<float>;
}

void SeriesArray::decode_whole(const Record& record, Patch patch, Destination values,
                               Workspace& workspace) const {
  workspace.counts += {.bytes_decoded = map_.size() * bytes_of<float>, .chunks = 1};
  if (record.packing.is_simple && is_in_order() && patch.size() == map_.size())
    return record.packing.unpack_all(workspace.bytes.data(), values);

  const std::span stored(
      reinterpret_cast<double*>(room_for(map_.size() * bytes_of<double>, workspace.spare).data()),
      map_.size());
  if (record.packing.is_simple) {
    record.packing.unpack_all(workspace.bytes.data(), stored);
  } else {
    std::string buffer;
    const std::string_view message(reinterpret_cast<const char*>(workspace.bytes.data()),
                                   record.message.size());
    Keys(single_field(message, record.field, buffer)).decode(stored);
  }
  const Index length = (scanning_.is_by_column ? map_.rows : map_.columns).size();
  for (Index line = length; line < map_.size() && scanning_.alternates; line += 2 * length)
    std::ranges::reverse(stored.subspan(line, length));
  const Shape strides = scanning_.is_by_column ? Shape{1, length} : Shape{length, 1};
  const Box part = {patch.rows, patch.columns};
  const double& corner = stored[patch.rows.begin * strides[0] + patch.columns.begin * strides[1]];
  load_part({}, reinterpret_cast<const std::byte*>(&corner), strides, part, part, values);
}

std::shared_ptr<const ByteSource> SeriesArray::source_of(Index file) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(sources_, file, [](const auto& entry) { return entry.first; });
  if (found == sources_.end()) {
    sources_.emplace_front(file, open_(inventory_->files[file]));
  } else {
    sources_.splice(sources_.begin(), sources_, found);
  }
  if (sources_.size() > most_open_files) sources_.pop_back();
  return sources_.front().second;
}

}  // namespace eofkit::io::grib
