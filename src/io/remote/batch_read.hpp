// A batch of ranges as requests that are joined, split and overlapped.
#pragma once

#include "io/bytes/byte_source.hpp"
#include "io/remote/link.hpp"

namespace eofkit::io::remote {

class BatchRead {
 public:
  /// The ranges' keys lie under `name`. It refers to all three.
  BatchRead(Link& link, const std::string& name, std::span<const ByteRange> batch);

  /// Asks for as much as there is room for, and does not wait.
  void announce();
  /// As `ByteSource::read`.
  void deliver(std::vector<std::byte>& buffer, const ByteSource::Arrival& arrived);

 private:
  /// A range's share of a request.
  struct Share {
    Index number;
    Range bytes;
    bool is_last;
  };
  struct Step {
    Span span;
    std::vector<Share> shares;
  };

  void add(Index number);
  void ask_beyond(std::size_t step);
  /// Returns the size of the object, unless it is absent.
  std::optional<Index> deliver(const Step& step, const Share& share, std::vector<std::byte>& buffer);
  /// Starts with the piece at hand, and leaves the last that it needed.
  void copy(Span span, Range bytes, std::byte* place);

  Link& link_;
  const std::string& name_;
  std::span<const ByteRange> batch_;
  std::vector<Step> steps_;
  std::size_t asked_ = 0;  ///< Steps.
  RangeCache::Piece piece_;
};

}  // namespace eofkit::io::remote
