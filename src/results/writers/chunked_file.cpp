#include "results/writers/chunked_file.hpp"

#include <cstring>

#include "io/writer.hpp"

namespace eofkit::results {

ChunkedFile::ChunkedFile(const parallel::Communicator& comm, const io::StagedFile* file, Schema schema,
                         io::ChunkOptions options)
    : comm_(comm),
      file_(file),
      schema_(std::move(schema)),
      compression_(options.compression),
      name_(comm.from_root([&] { return file->path(); })),
      format_(io::output_format(name_)) {
  const std::string path = comm.from_root([&] {
    if (std::string url = file->staging_url(); !url.empty()) return url;
    file->check_room(compression_.codec ? 0 : io::data_size(schema_));
    return file->staging_path();
  });
  options.is_first = comm.is_root();
  comm.agree([&] {
    if (options.is_first || format_.is_folder)
      writer_ = about(name_, [&] { return format_.create(path, schema_, options); });
  });
}

Index ChunkedFile::library_bytes(const Schema& schema, const io::Format& format) {
  Index bytes = 0;
  for (const Variable& variable : schema.variables) {
    bytes += (format.is_folder ? 4 : 80) * kibibyte;
    for (const Attribute& attribute : variable.attributes)
      bytes += 2 * kibibyte + 4 * std::ssize(attribute.text);
  }
  return bytes;
}

io::ChunkEncoder ChunkedFile::encoder_for(Index variable) const {
  const Variable& target = schema_.variables[variable];
  return {target.filtered ? compression_ : io::Compression(), size_of(target.type)};
}

void ChunkedFile::put(parallel::Mailbox& mailbox, Index variable, Index chunk,
                      std::span<const std::byte> encoded) {
  if (writer_) {
    write(variable, chunk, encoded);
  } else {
    mailbox.post(0, bytes_of<ChunkAddress> + std::ssize(encoded), [&](std::span<std::byte> message) {
      const ChunkAddress address = {variable, chunk};
      std::memcpy(message.data(), &address, sizeof address);
      std::ranges::copy(encoded, message.begin() + sizeof address);
    });
  }
  mailbox.serve();
}

void ChunkedFile::receive(std::span<const std::byte> message) {
  const auto [variable, chunk] = parallel::unpack<ChunkAddress>(message);
  write(variable, chunk, message);
}

void ChunkedFile::write(Index variable, Index chunk, std::span<const std::byte> encoded) {
  // HDF5 cannot recover from a failed write, so the room for the next stretch is checked before it.
  constexpr Index stretch = mebibyte;
  const Index size = std::ssize(encoded) + 64;  // With its entry in the index.
  const Index before = written_.fetch_add(size);
  if (!format_.is_folder && (before == 0 || before / stretch != (before + size) / stretch))
    file_->check_room(size + std::min(2 * stretch, io::data_size(schema_)), before + before / 16);

  const Variable& target = schema_.variables[variable];
  Shape origin;
  for (const Range range : BlockGrid(target.shape, target.chunks).box(chunk)) origin.push_back(range.begin);
  about(name_, [&] { writer_->write(target, origin, encoded); });
}

void ChunkedFile::close() {
  comm_.agree([&] {
    if (writer_) about(name_, [&] { writer_->close(); });
  });
}

}  // namespace eofkit::results
