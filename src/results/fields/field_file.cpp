#include "results/fields/field_file.hpp"

#include "io/formats/zarr/writer.hpp"
#include "io/stored_type.hpp"

namespace eofkit::results {
namespace {

constexpr io::Compression field_compression = {io::Codec::blosc, 5};
constexpr int zarr_version = 2;  ///< Every reader of Zarr takes it.

/// The metadata and the coordinates of a store. Those are written whole or in equal blocks, the first of
/// which gives their chunks.
class StoreWriter final : public io::Writer {
 public:
  StoreWriter(const std::string& path, Schema schema)
      : schema_(std::move(schema)),
        chunks_(io::create_zarr_chunks(path, schema_, {field_compression, zarr_version})) {
    for (const Variable& variable : schema_.variables) {
      if (variable.name.starts_with('.') || variable.name == "zarr.json")
        throw input_error("the name '{}' cannot be written. Rename the variable.", variable.name);
    }
  }

  void write(const std::string& name, const Box& box, std::span<const double> values) override {
    Variable& variable = *std::ranges::find(schema_.variables, name, &Variable::name);
    if (variable.chunks.empty()) variable.chunks = shape_of(box);
    Shape origin;
    Box chunk;
    for (std::size_t d = 0; d < box.size(); ++d)
      chunk.push_back({origin.emplace_back(box[d].begin), box[d].begin + variable.chunks[d]});
    std::vector<std::byte> buffer;
    std::vector<std::byte> padded(volume(chunk) * size_of(variable.type));
    copy_region(box, io::stored_bytes({variable.type}, values, buffer).data(), box, padded.data(), chunk,
                size_of(variable.type));
    chunks_->write(variable, origin, padded);
  }

  void close() override { chunks_->close(); }

 private:
  Schema schema_;
  std::unique_ptr<io::ChunkWriter> chunks_;
};

std::unique_ptr<io::Writer> create_store(const std::string& path, const Schema& schema,
                                         const io::WriteOptions& /*options*/) {
  return std::make_unique<StoreWriter>(path, schema);
}

bool has_chunks(const FieldLayout& layout) { return !layout.arrays[0].variable.chunks.empty(); }

}  // namespace

FieldFile::FieldFile(const parallel::Communicator& comm, const io::StagedFile* file,
                     const FieldLayout& layout, const Attributes& provenance)
    : comm_(comm),
      name_(comm.from_root([&] { return file->path(); })),
      root_(comm, file, has_chunks(layout) ? create_store : io::create_netcdf4,
            [&] { return layout.contents(provenance); }) {
  layout.write_grids(comm, root_);
  for (const FieldArray& array : layout.arrays) schema_.variables.push_back(array.variable);
  if (!has_chunks(layout)) {
    const std::span<const Index> writers = shared_.emplace(comm, root_, schema_.variables).writers();
    writers_.assign(writers.begin(), writers.end());
    return;
  }
  writers_ = offsets_of({0, comm.size()});
  const std::string path = comm.from_root(
      [&] { return file->staging_url().empty() ? file->staging_path() : file->staging_url(); });
  comm.agree([&] {
    chunks_ = about(name_, [&] {
      return io::create_zarr_chunks(path, schema_, {.version = zarr_version, .is_first = false});
    });
  });
}

void FieldFile::write(const FieldSlab& slab) {
  const Variable& variable = slab.array().variable;
  const Box box = slab.array().stored(slab.box());
  if (shared_) return shared_->write(variable.name, box, slab.values());
  Shape origin;
  for (const Range range : box) origin.push_back(range.begin);
  std::vector<std::byte> buffer;
  io::ChunkEncoder encoder(field_compression, size_of(variable.type));
  const std::span<const std::byte> encoded =
      encoder.encode(io::stored_bytes({variable.type}, slab.values(), buffer));
  about(name_, [&] { chunks_->write(variable, origin, encoded); });
}

void FieldFile::close() {
  if (shared_) return (void)shared_->close();
  comm_.agree([&] { about(name_, [&] { chunks_->close(); }); });
  root_.close();
}

}  // namespace eofkit::results
