// The bytes of a catalog's records, which are the same on every machine and are not trusted.
//
// An integer is a zigzag varint, a real is a little-endian double, and a string or a list follows its length.
// A struct is its members, in the order that its `transfer` function gives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/stored_type.hpp"

namespace eofkit::io::catalog {

inline void check_intact(bool is_intact) {
  if (!is_intact)
    throw input_error("the catalog is damaged. Delete it, and write it again with `eofkit catalog`.");
}

class Packer {
 public:
  void operator()(const auto&... values) { (put(values), ...); }

  std::string bytes;

 private:
  void put(const std::string& text) {
    put(std::ssize(text));
    bytes += text;
  }

  void put(double number) {
    const auto bits = std::bit_cast<std::uint64_t>(number);
    for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(bits >> shift);
  }

  template <class Item>
  void put(const std::vector<Item>& items) {
    put(std::ssize(items));
    for (const Item& item : items) put(item);
  }

  template <class Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  template <class Value>
  void put(const Value& value) {
    if constexpr (std::is_class_v<Value>) {
      transfer(*this, const_cast<Value&>(value));  // One function serves both directions.
    } else {
      const auto number = static_cast<Index>(value);
      std::uint64_t rest = static_cast<std::uint64_t>(number) << 1U ^ (number < 0 ? ~std::uint64_t{} : 0);
      for (; rest >= 0x80; rest >>= 7U) bytes += static_cast<char>(rest | 0x80U);
      bytes += static_cast<char>(rest);
    }
  }
};

/// Memory grows only for items that the bytes really hold.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }

 private:
  std::string_view take(Index size) {
    check_intact(size >= 0 && size <= std::ssize(rest_));
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  Index integer() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      check_intact(shift < 64);
      const auto byte = static_cast<std::uint8_t>(take(1)[0]);
      bits |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<Index>(bits >> 1U ^ (0 - bits % 2));
    }
  }

  void get(std::string_view& text) { text = take(integer()); }
  void get(std::string& text) { text = take(integer()); }
  void get(double& number) {
    number = std::bit_cast<double>(read_integer<std::uint64_t>(std::as_bytes(std::span(take(8))).data()));
  }

  template <class Item>
  void get(std::vector<Item>& items) {
    const Index count = integer();
    items.clear();
    items.reserve(std::clamp<Index>(count, 0, std::ssize(rest_) / bytes_of<Item>));
    for (Index i = 0; i < count; ++i) get(items.emplace_back());
  }

  template <class Item>
  void get(std::optional<Item>& item) {
    if (integer() != 0) get(item.emplace());
  }

  template <class Value>
  void get(Value& value) {
    if constexpr (std::is_class_v<Value>) {
      transfer(*this, value);
    } else {
      value = static_cast<Value>(integer());
    }
  }

  std::string_view rest_;
};

[[nodiscard]] std::string packed(const auto&... values) {
  Packer packer;
  packer(values...);
  return std::move(packer.bytes);
}

}  // namespace eofkit::io::catalog
