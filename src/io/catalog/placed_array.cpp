#include "io/catalog/placed_array.hpp"

#include "io/catalog/packing.hpp"
#include "io/chunks.hpp"
#include "io/flat_array.hpp"
#include "io/limits.hpp"

namespace eofkit::io::catalog {
namespace {

class PlacedChunks final : public Array {
 public:
  PlacedChunks(std::shared_ptr<const ByteSource> file, Placement placement)
      : file_(std::move(file)),
        placement_(std::move(placement)),
        grid_(placement_.shape, placement_.chunk),
        strides_(strides_of(placement_.chunk)),
        format_{placement_.filters, volume(placement_.chunk) * placement_.stored.size()} {
    check_size(real(format_.decoded_size), largest_chunk, "each chunk");
  }

  void read(const Box& box, Destination values, Workspace& workspace) const override {
    if (box.size() != placement_.shape.size() || intersect(box, whole(placement_.shape)) != box)
      throw changed_shape();
    Batch<Index> batch(file_.get(), workspace.bytes, [&](Index number, std::optional<Index>) {
      const Range place = placement_.places[number];
      try {
        ChunkPart(grid_, number, box)
            .load(placement_.stored, decode_chunk(format_, 0, place.size(), workspace), strides_, box,
                  values);
      } catch (const Error& error) {
        throw input_error("the chunk at byte {} is damaged: {}. {}", place.begin, error.what(),
                          replace_the_file);
      }
    });
    for (const Index number : grid_.blocks_in(box)) {
      if (const Range place = placement_.places[number]; !place.empty()) {
        check_intact(place.size() <= format_.largest_encoded_size());
        batch.add({{}, place.begin, place.size()}, number);
        continue;
      }
      const Box part = intersect(grid_.box(number), box);
      workspace.counts += {.absent_chunks = 1, .absent_zeros = placement_.fill == 0 ? volume(part) : 0};
      fill_part(placement_.fill, part, box, values);
    }
    batch.finish();
  }

  void expect(std::span<const Box> boxes) const override {
    std::vector<ByteRange> batch;
    for (const Box& box : boxes) {
      for (const Index number : grid_.blocks_in(box)) {
        if (const Range place = placement_.places[number]; !place.empty())
          batch.push_back({{}, place.begin, place.size()});
      }
    }
    file_->expect(batch);
  }

 private:
  std::shared_ptr<const ByteSource> file_;
  Placement placement_;
  BlockGrid grid_;
  Shape strides_;
  ChunkFormat format_;
};

}  // namespace

std::unique_ptr<Array> open_placed(std::shared_ptr<const ByteSource> file, Placement placement) {
  if (placement.offset) {
    FlatLayout layout{placement.stored, placement.shape, *placement.offset, placement.record_stride};
    (void)layout.end();  // It throws if offsets would overflow.
    return std::make_unique<FlatArray>(std::move(file), std::move(layout));
  }
  const bool is_large = volume(placement.chunk) * placement.stored.size() > largest_plain_chunk;
  if (!placement.keys.empty() || (placement.filters.empty() && is_large)) return nullptr;
  return std::make_unique<PlacedChunks>(std::move(file), std::move(placement));
}

}  // namespace eofkit::io::catalog
