// What one rank has made of its inputs so far, kept so that a later run need not read them again.
#pragma once

#include <chrono>

#include "io/bytes/record_file.hpp"
#include "parallel/archive.hpp"

namespace eofkit::io {

/// A cache in a file of records. A key must name all that its bytes depend on, other than the inputs and the
/// options. Whatever is absent or damaged is made again by the caller, so no fault of the disk is an error.
/// Threads may use it at once.
class ReadLog {
 public:
  /// Takes over what earlier runs have left in the file, and adds up to `room` bytes. What is added reaches
  /// the disk within about `interval` seconds.
  ReadLog(const std::string& path, double room, double interval);

  /// Whether an earlier run has left a record, which may yet prove damaged.
  [[nodiscard]] bool has(const std::string& key) const;
  /// The last that an earlier run has left. It lies in the buffer.
  [[nodiscard]] std::optional<std::span<const std::byte>> fetch(const std::string& key,
                                                                std::vector<std::byte>& buffer) const;
  /// One record, of two parts.
  void keep(const std::string& key, std::span<const std::byte> head, std::span<const std::byte> rest = {});
  void sync();

  template <class... Values>
  void keep_values(const std::string& key, const Values&... values) {
    keep(key, parallel::write_archive([&](auto& archive) { archive(values...); }));
  }
  /// Returns whether they were there.
  template <class... Values>
  [[nodiscard]] bool fetch_values(const std::string& key, Values&... values) const {
    std::vector<std::byte> buffer;
    auto bytes = fetch(key, buffer);
    if (bytes) parallel::read_archive(*bytes, [&](auto& archive) { archive(values...); });
    return bytes.has_value();
  }

  /// Whether this run began it, less than an interval ago.
  [[nodiscard]] bool is_young() const { return !earlier_ && Clock::now() - start_ < interval_; }
  /// Whether it has turned a record away, for want of room or after a fault.
  [[nodiscard]] bool is_incomplete() const { return is_incomplete_; }
  /// 0, 1, 2 and so on, to tell a run's reads apart.
  [[nodiscard]] Index number_next_read() { return reads_++; }

 private:
  using Clock = std::chrono::steady_clock;

  /// Empties the file, since it may be what has filled the disk or the quota.
  void give_up();

  std::optional<PosixFile> earlier_;
  std::vector<std::pair<std::uint64_t, Index>> offsets_;  ///< With the hashes of their keys, ascending.
  std::optional<RecordWriter> writer_;
  std::atomic<Index> room_;
  std::atomic<bool> is_incomplete_ = false;
  std::chrono::duration<double> interval_;
  Clock::time_point start_ = Clock::now();
  std::atomic<Clock::time_point> last_sync_ = start_;
  Index reads_ = 0;
};

/// The same on any machine, and in any release.
[[nodiscard]] std::uint64_t hash_of(std::span<const std::byte> bytes);

}  // namespace eofkit::io
