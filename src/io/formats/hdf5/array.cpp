#include "io/formats/hdf5/array.hpp"

#include <array>
#include <limits>
#include <map>

#include "core/text.hpp"
#include "io/formats/hdf5/driver.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io {
namespace {

using hdf5::check_read;
using hdf5::Handle;
using hdf5::own;

/// MPI-IO fails at 2 GiB in one call.
constexpr Index elements_per_call = 1024 * mebibyte / bytes_of<double>;

/// Empty if a filter, or a type that is not `stored` plainly, has to be left to HDF5. Throws if HDF5 then
/// lacks a filter.
std::optional<std::vector<Filter>> own_filters(hid_t creation, std::optional<StoredType> stored) {
  static const std::map<H5Z_filter_t, Codec> codecs = {{H5Z_FILTER_DEFLATE, Codec::deflate},
                                                       {H5Z_FILTER_FLETCHER32, Codec::fletcher32},
                                                       {H5Z_FILTER_SHUFFLE, Codec::shuffle},
                                                       {32000, Codec::lzf},
                                                       {32001, Codec::blosc},
                                                       {32015, Codec::zstd}};
  std::vector<Filter> filters;
  std::string lacking;
  const int count = check_read(H5Pget_nfilters(creation));
  for (int i = 0; i < count; ++i) {
    std::array<unsigned, 1> parameters{};
    std::size_t parameter_count = parameters.size();
    std::array<char, 64> name{};
    const H5Z_filter_t id = check_read(H5Pget_filter2(creation, i, nullptr, &parameter_count,
                                                      parameters.data(), name.size(), name.data(), nullptr));
    if (const auto known = codecs.find(id); known != codecs.end())
      filters.push_back({known->second, id == H5Z_FILTER_SHUFFLE ? Index{parameters[0]} : 1});
    if (H5Zfilter_avail(id) <= 0 && (lacking.empty() || !codecs.contains(id)))
      lacking = fmt::format("{} ({})", id, name[0] == '\0' ? "unnamed" : name.data());
  }
  if (stored && std::ssize(filters) == count) return filters;
  if (lacking.empty()) return std::nullopt;
  throw input_error(
      "it is compressed with HDF5 filter {}, which is not installed. Point HDF5_PLUGIN_PATH at a folder with "
      "that plugin.",
      lacking);
}

/// `inner` in coordinates that start at the corner of `outer`.
Box relative_to(const Box& outer, Box inner) {
  for (std::size_t d = 0; d < inner.size(); ++d)
    inner[d] = {inner[d].begin - outer[d].begin, inner[d].end - outer[d].begin};
  return inner;
}

void mark_absent(const Box& part, const Box& box, Destination values) {
  fill_part(std::numeric_limits<double>::quiet_NaN(), part, box, values);
}

/// The value at the corner of `part`.
double first_of(const Box& part, const Box& box, Destination values) {
  return std::visit([&](auto all) -> double { return all[position_in(box, part, 0)]; }, values);
}

herr_t read_raw_chunk(hid_t dataset, const hsize_t* corner, std::uint32_t* skipped,
                      std::span<std::byte> bytes) {
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = bytes.size();
  return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped, bytes.data(), &size);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped, bytes.data());
#endif
}

/// Summing the storage walks the whole chunk index, so the first chunk is looked up before that.
bool has_no_chunks(hid_t dataset, std::size_t rank) {
  const std::vector<hsize_t> origin(rank);
  hsize_t size = 0;
  return H5Dget_chunk_storage_size(dataset, origin.data(), &size) >= 0 && size == 0 &&
         H5Dget_storage_size(dataset) == 0;
}

Error damaged_chunk(const Box& chunk, std::string_view cause) {
  std::vector<std::string> indices;
  for (const Range range : chunk) indices.push_back(std::to_string(range.begin));
  return input_error("the chunk at ({}) is damaged: {}. {}", join(indices), cause, replace_the_file);
}

}  // namespace

Hdf5Array::Hdf5Array(Handle dataset, std::shared_ptr<const ByteSource> bytes)
    : dataset_(std::move(dataset)),
      bytes_(std::move(bytes)),
      transfer_(own(H5Pcreate(H5P_DATASET_XFER))),
      extent_(hdf5::extent_of(own(H5Dget_space(dataset_.get())).get())),
      stored_(hdf5::stored_type_of(own(H5Dget_type(dataset_.get())).get())) {
  const Handle creation = own(H5Dget_create_plist(dataset_.get()));
  const Shape chunk = hdf5::chunk_shape(creation.get());
  may_have_holes_ = H5Dget_offset(dataset_.get()) == HADDR_UNDEF;
  if (chunk.empty()) return;

  const Index value_size = stored_.value_or(StoredType{}).size();
  const Index chunk_bytes = volume(with(chunk, 0, value_size));
  const auto filters = own_filters(creation.get(), stored_);
  if (!filters) {
    compression_ = real(static_cast<Index>(H5Dget_storage_size(dataset_.get()))) /
                   std::max(1.0, real(volume(extent_)) * real(value_size));
  } else {
    unsigned options = 0;
    check_read(H5Pget_chunk_opts(creation.get(), &options));
    edge_chunks_filtered_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) == 0;
    format_ = {.filters = *filters, .decoded_size = chunk_bytes};
    check_read(H5Fget_filesize(own(H5Iget_file_id(dataset_.get())).get(), &file_size_));
    chunk_ = chunk;
    if (filters->empty() && chunk_bytes > largest_plain_chunk) return;
    raw_chunks_.emplace(extent_, chunk);
    is_unwritten_ = has_no_chunks(dataset_.get(), chunk.size());
  }
}

void Hdf5Array::read_collectively(std::function<void()> before_each) {
  check_read(H5Pset_dxpl_mpio(transfer_.get(), H5FD_MPIO_COLLECTIVE));
  before_each_ = std::move(before_each);
}

void Hdf5Array::read_nothing() const {
  const Handle none = own(H5Dget_space(dataset_.get()));
  H5Sselect_none(none.get());
  double unused = 0;
  // A failure is also one of a rank that reads something, which reports it.
  H5Dread(dataset_.get(), own(H5Dget_type(dataset_.get())).get(), none.get(), none.get(), transfer_.get(),
          &unused);
}

void Hdf5Array::read(const Box& box, Destination values, Workspace& workspace) const {
  if (box.size() != extent_.size()) throw changed_shape();
  const Box present = intersect(box, whole(extent_));
  if (present != box) mark_absent(box, box, values);
  if (volume(present) == 0) return;
  if (is_unwritten_) {
    workspace.counts.absent_chunks += std::ssize(raw_chunks_->blocks_in(present));
    // One value stands for all. Asked for the box, HDF5 2 would spend kilobytes on each absent chunk.
    const Box corner(present.size(), Range{0, 1});
    read_through_library(corner, corner, subspan(values, position_in(box, present, 0), 1), workspace);
    const double fill = first_of(present, box, values);
    workspace.counts.absent_zeros += fill == 0 ? volume(present) : 0;
    return fill_part(fill, present, box, values);
  }
  if (raw_chunks_) return read_chunks(present, box, values, workspace);
  const BlockGrid calls = BlockGrid::of_size(extent_, elements_per_call);
  for (const Index call : calls.blocks_in(present))
    read_through_library(intersect(calls.box(call), present), box, values, workspace);
}

std::optional<Placement> Hdf5Array::placement() const {
  if (chunk_.empty() || !bytes_) return std::nullopt;
  const BlockGrid grid(extent_, chunk_);
  if (grid.count() > most_placed_chunks) return std::nullopt;
  Placement found{.stored = *stored_, .shape = extent_, .chunk = chunk_, .filters = format_.filters};
  Workspace workspace;
  for (Index number = 0; number < grid.count(); ++number) {
    RawChunk raw = locate({grid, number, whole(extent_)}, workspace);
    if (raw.size > 0 && (!raw.offset || raw.skipped != 0)) return std::nullopt;
    found.places.push_back({raw.offset.value_or(0), raw.offset.value_or(0) + raw.size});
    if (raw.size > 0) continue;
    for (Range& range : raw.part) range.end = range.begin + 1;
    read_through_library(raw.part, raw.part, std::span<double>(&found.fill, 1), workspace);
  }
  return found;
}

void Hdf5Array::expect(std::span<const Box> boxes) const {
  if (!bytes_ || !raw_chunks_ || is_unwritten_) return;
  Workspace workspace;
  std::vector<ByteRange> batch;
  for (const Box& box : boxes) {
    if (box.size() != extent_.size()) throw changed_shape();
    const Box present = intersect(box, whole(extent_));
    if (volume(present) == 0) continue;
    for (const Index number : raw_chunks_->blocks_in(present)) {
      const RawChunk raw = locate({*raw_chunks_, number, present}, workspace);
      if (raw.offset) batch.push_back({{}, raw.offset, raw.size});
    }
  }
  bytes_->expect(batch);
}

void Hdf5Array::read_chunks(const Box& part, const Box& box, Destination values, Workspace& workspace) const {
  Batch<RawChunk> batch(bytes_.get(), workspace.bytes, [&](const RawChunk& raw, std::optional<Index>) {
    decode(raw, box, values, workspace);
  });
  for (const Index number : raw_chunks_->blocks_in(part)) {
    RawChunk raw = locate({*raw_chunks_, number, part}, workspace);
    if (raw.offset) {
      ByteRange range = {{}, raw.offset, raw.size};
      batch.add(std::move(range), std::move(raw));
    } else if (raw.size > 0) {
      decode(raw, box, values, workspace);
    } else {
      ++workspace.counts.absent_chunks;
      read_through_library(raw.part, box, values, workspace);
      workspace.counts.absent_zeros += first_of(raw.part, box, values) == 0 ? volume(raw.part) : 0;
    }
  }
  batch.finish();
}

Hdf5Array::RawChunk Hdf5Array::locate(ChunkPart wanted, Workspace& workspace) const {
  RawChunk raw = {std::move(wanted)};
  std::vector<hsize_t> corner;
  for (const Range range : raw.chunk) corner.push_back(range.begin);
  hsize_t size = 0;
  const auto lock = parallel::lock_libraries();
  // This fails alike for a hole and for a damaged index. The caller's H5Dread tells them apart.
  if (H5Dget_chunk_storage_size(dataset_.get(), corner.data(), &size) < 0 || size == 0) return raw;
  if (size > std::min<hsize_t>(format_.largest_encoded_size(), file_size_))
    throw damaged_chunk(raw.chunk, fmt::format("it claims {} bytes", size));
  raw.size = static_cast<Index>(size);
  const std::span<std::byte> room = room_for(raw.size, workspace.bytes);
  raw.offset = hdf5::put_off(bytes_ ? room.data() : nullptr, [&] {
    return read_raw_chunk(dataset_.get(), corner.data(), &raw.skipped, room);
  });
  if (!edge_chunks_filtered_ && intersect(raw.chunk, whole(extent_)) != raw.chunk) raw.skipped = ~0U;
  return raw;
}

void Hdf5Array::decode(const RawChunk& raw, const Box& box, Destination values, Workspace& workspace) const {
  try {
    raw.load(*stored_, decode_chunk(format_, raw.skipped, raw.size, workspace),
             strides_of(raw_chunks_->block()), box, values);
  } catch (const Error& error) {
    throw damaged_chunk(raw.chunk, error.what());
  }
}

void Hdf5Array::read_through_library(const Box& part, const Box& box, Destination values,
                                     Workspace& workspace) const {
  // Where nothing was written and there is no fill value, H5Dread leaves the buffer as it is.
  if (may_have_holes_) mark_absent(part, box, values);
  const Index count = volume(part);
  const Index bytes = count * stored_.value_or(StoredType{}).size();
  workspace.counts += {.bytes_read = static_cast<Index>(real(bytes) * compression_), .bytes_decoded = bytes};

  auto lock = parallel::lock_libraries();
  const Handle in_file = hdf5::selected(own(H5Dget_space(dataset_.get())), part);
  // HDF5's own conversions are slow for foreign byte orders, and it has none for characters.
  const bool converts_here = stored_ && native_place(*stored_, values) == nullptr && part == box &&
                             (!may_have_holes_ || stored_->type == ValueType::character);
  if (before_each_) before_each_();
  if (converts_here) {
    std::fill_n(room_for(bytes, workspace.bytes).begin(), may_have_holes_ ? bytes : 0, std::byte{});
    check_read(H5Dread(dataset_.get(), own(H5Dget_type(dataset_.get())).get(),
                       hdf5::simple_space(shape_of(part)).get(), in_file.get(), transfer_.get(),
                       workspace.bytes.data()));
    lock.unlock();
    load(*stored_, workspace.bytes.data(), values);
  } else if (!stored_ || stored_->type != ValueType::character) {
    const Handle in_memory = hdf5::selected(hdf5::simple_space(shape_of(box)), relative_to(box, part));
    const ValueType type = values.index() == 0 ? ValueType::float32 : ValueType::float64;
    check_read(H5Dread(dataset_.get(), hdf5::native_type(type), in_memory.get(), in_file.get(),
                       transfer_.get(), native_place({type}, values)));
  }
}

}  // namespace eofkit::io
