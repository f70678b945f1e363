// What long computations keep for a restart, without knowing where it goes.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "parallel/communicator.hpp"

namespace eofkit::parallel {

/// Named values, which rank 0 holds. They must not depend on the number of ranks. What a value's `serialize`
/// lists is part of the checkpoint format. By default it is off, and then does nothing and makes no
/// collective call.
class Progress {
 public:
  struct Entry {
    std::string name;
    std::vector<std::byte> bytes;
  };
  /// Called on rank 0.
  using Saver = std::function<void(const std::vector<Entry>& entries)>;

  Progress() = default;
  /// `entries` are needed on rank 0 only. `interval` is in seconds.
  Progress(const Communicator& comm, std::vector<Entry> entries, Saver saver, double interval)
      : comm_(&comm), entries_(std::move(entries)), saver_(std::move(saver)), interval_(interval) {}

  [[nodiscard]] bool is_on() const { return comm_ != nullptr; }

  /// Collective.
  template <class Value>
  [[nodiscard]] std::optional<Value> recall(const std::string& name) const {
    if (!is_on()) return std::nullopt;
    return comm_->from_root([&]() -> std::optional<Value> {
      const auto entry = std::ranges::find(entries_, name, &Entry::name);
      if (entry == entries_.end()) return std::nullopt;
      std::span<const std::byte> bytes = entry->bytes;
      return unpack<Value>(bytes);
    });
  }

  /// Only rank 0's value counts. It is saved with the next checkpoint.
  template <class Value>
  void keep(const std::string& name, const Value& value) {
    if (!is_on() || !comm_->is_root()) return;
    forget(name);
    entries_.push_back({name, pack(value)});
  }
  /// Returns whether this rank had it.
  bool forget(const std::string& name) {
    return std::erase_if(entries_, [&](const Entry& entry) { return entry.name == name; }) > 0;
  }

  /// Collective. If the interval has passed or a rank was asked to stop, it calls `update`, which may be
  /// collective too. It then saves, or for a stop throws `ErrorKind::stopped`, whose catcher saves.
  void offer(const std::function<void()>& update = {});
  /// Collective.
  void save();

 private:
  using Clock = std::chrono::steady_clock;

  const Communicator* comm_ = nullptr;
  std::vector<Entry> entries_;
  Saver saver_;
  double interval_ = 0;
  Clock::time_point last_saved_ = Clock::now();
};

}  // namespace eofkit::parallel
