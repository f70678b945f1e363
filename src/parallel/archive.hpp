// Values to bytes and back, for messages between ranks of one program. A struct that is not trivially
// copyable takes part through `void serialize(auto& archive) { archive(members...); }`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "core/error.hpp"

namespace eofkit::parallel {

/// Walks a value's members and hands each run of bytes to `Transfer`, which reads or writes it.
template <class Transfer>
class Archive {
 public:
  explicit Archive(Transfer transfer) : transfer_(transfer) {}

  template <class... Values>
  void operator()(Values&... values) {
    (visit(values), ...);
  }

 private:
  template <class Value>
  void visit(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      transfer_(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.resize(0); }) {
      std::size_t size = value.size();
      visit(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
        transfer_(std::as_writable_bytes(std::span(value)));
      } else {
        for (auto& item : value) visit(item);
      }
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      visit(present);
      if (present) visit(value ? *value : value.emplace());
    } else {
      value.serialize(*this);
    }
  }

  Transfer transfer_;
};

/// `value` is not changed, but shares its `serialize` with reading.
template <class Value>
[[nodiscard]] std::vector<std::byte> pack(Value& value) {
  std::size_t size = 0;
  Archive measure([&](std::span<std::byte> run) { size += run.size(); });
  measure(value);
  std::vector<std::byte> bytes(size);
  auto end = bytes.begin();
  Archive fill([&](std::span<std::byte> run) { end = std::ranges::copy(run, end).out; });
  fill(value);
  return bytes;
}

/// Reads one value from the front of `bytes`, and advances past it.
template <class Value>
[[nodiscard]] Value unpack(std::span<const std::byte>& bytes) {
  Value value{};
  Archive archive([&](std::span<std::byte> run) {
    require(run.size() <= bytes.size(), "a complete message");
    if (!run.empty()) std::memcpy(run.data(), bytes.data(), run.size());
    bytes = bytes.subspan(run.size());
  });
  archive(value);
  return value;
}

}  // namespace eofkit::parallel
