#pragma once

#include <array>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "io/bytes/byte_source.hpp"

namespace eofkit::io::with_arrow {

// A server is asked for each column some pieces ahead of its reader.
inline constexpr Index piece_bytes = mebibyte;
inline constexpr Index pieces_ahead = 4;

/// A ByteSource as Arrow wants it. Its errors pass through Arrow.
class SourceFile final : public arrow::io::RandomAccessFile {
  using Buffer = arrow::Result<std::shared_ptr<arrow::Buffer>>;

 public:
  explicit SourceFile(std::shared_ptr<const ByteSource> bytes)
      : bytes_(std::move(bytes)), size_(bytes_->size()) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Seek(std::int64_t position) override {
    position_ = std::clamp<Index>(position, 0, size_);
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Read(std::int64_t count, void* out) override {
    count = std::clamp<Index>(count, 0, size_ - position_);
    bytes_->fill(position_, {static_cast<std::byte*>(out), static_cast<std::size_t>(count)});
    position_ += count;
    for (const Range column : columns_) {
      if (column.contains(position_ - count)) ask_ahead(column);
    }
    return count;
  }
  Buffer Read(std::int64_t count) override {
    std::string bytes(std::clamp<Index>(count, 0, size_ - position_), '\0');
    ARROW_RETURN_NOT_OK(Read(std::ssize(bytes), bytes.data()));
    return arrow::Buffer::FromString(std::move(bytes));
  }

  /// The stretches that are now read from start to end, side by side.
  void follow(std::vector<Range> columns) { columns_ = std::move(columns); }

 private:
  void ask_ahead(Range column) const {
    const Index next = column.begin + round_up(position_ - column.begin, piece_bytes);
    for (Index at = next; at < std::min(column.end, next + pieces_ahead * piece_bytes); at += piece_bytes)
      bytes_->expect(std::array{ByteRange{"", at, std::min(piece_bytes, column.end - at)}});
  }

  std::vector<Range> columns_;
  std::shared_ptr<const ByteSource> bytes_;
  Index size_;
  Index position_ = 0;
};

}  // namespace eofkit::io::with_arrow
