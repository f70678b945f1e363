// Bytes that are on their way, or have come and are still wanted, within a limit on memory.
#pragma once

#include <list>

#include "io/remote/versions.hpp"

namespace eofkit::io::remote {

/// Headers are read in small steps, so they are fetched in blocks of this size, which are kept.
inline constexpr Index block_bytes = 128 * kibibyte;

/// Some bytes of an object.
struct Span {
  std::string name;
  Range bytes;           ///< They may reach past its end. With a negative begin, they are its last.
  Index wanted = 0;      ///< Once so many are read, it is dropped. With none, it is a header and is kept.
  Index most_bytes = 0;  ///< Of the whole object, if a server cannot send less.
  bool is_open = false;  ///< The object's size is not known, and any piece with the first byte tells it.
  bool may_be_denied = false;  ///< Then the object counts as absent.
};

/// For any number of threads. Errors give the cause, and the caller adds the name.
class RangeCache {
 public:
  /// The bytes of one reply.
  struct Piece {
    std::optional<Version> version;  ///< None if the object is absent.
    Range bytes;
    const char* data = nullptr;
    bool is_web_page = false;
    std::optional<Error> denial;
    std::shared_ptr<Client::Pending> call;  ///< Which holds the data.
    std::pair<std::string, Index> place;    ///< In the cache.
  };

  /// Two thirds of the bytes are for what has been asked ahead, and the rest for headers.
  RangeCache(Client& client, Versions& versions, Index bytes)
      : client_(client), versions_(versions), window_(bytes / 3 * 2), shelf_(bytes / 3) {}

  /// Asks for what is not here or on its way. Unless it `must`, it declines if the window is full.
  bool ask(const Span& span, bool must = false);
  /// Whether its first byte is here or on its way.
  [[nodiscard]] bool holds(const Span& span);
  /// Whether it is worth asking ahead.
  [[nodiscard]] bool has_room() const { return ahead_ < window_ / 4 * 3; }
  /// Waits for a piece that holds the span's first byte if the object has that, asking for the span if need
  /// be.
  [[nodiscard]] Piece get(const Span& span);
  void consume(const Piece& piece, Index count);

 private:
  using Place = std::pair<std::string, Index>;

  struct Slot {
    Index end = 0;
    Index charge = 0;
    Index unread = 0;  ///< 0 on the shelf.
    Index mark = 0;    ///< The bytes that had been asked ahead before it.
    std::shared_ptr<Client::Pending> call;
    std::list<Place>::iterator turn;  ///< In the queue or on the shelf.
    bool has_gaps = false;            ///< Which other reads may want.
    bool has_come = false;
  };
  using Slots = std::map<Place, Slot>;

  // These need the lock.
  [[nodiscard]] Slots::iterator covering(const std::string& name, Index offset);
  Slots::iterator add(const Span& span);
  void shelve(Slots::iterator slot, bool goes_first = false);
  void drop(Slots::iterator slot);

  Client& client_;
  Versions& versions_;
  Index window_;
  Index shelf_;
  std::mutex mutex_;
  Slots slots_;
  std::list<Place> queue_;    ///< Those with unread bytes, oldest first.
  std::list<Place> shelved_;  ///< The others, least recently used first.
  std::atomic<Index> ahead_ = 0;
  Index shelved_bytes_ = 0;
  Index asked_ = 0;
};

}  // namespace eofkit::io::remote
