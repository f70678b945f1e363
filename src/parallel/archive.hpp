// Values to bytes and back, through cereal's binary archive. A struct that is not trivially copyable takes
// part through `void serialize(auto& archive) { archive(members...); }`. Checkpoints store these bytes.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <cereal/archives/binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

namespace eofkit::parallel {

/// A struct that goes as it lies in memory, since all ranks run one program.
template <class Value>
concept PlainStruct = std::is_class_v<Value> && std::is_trivially_copyable_v<Value> &&
                      std::semiregular<Value> && !std::constructible_from<Value, std::nullopt_t> &&
                      !cereal::traits::has_member_serialize<Value, cereal::BinaryOutputArchive>::value;

/// `write` is called twice, first to count the bytes, so that a large value is copied once.
[[nodiscard]] std::vector<std::byte> write_archive(
    const std::function<void(cereal::BinaryOutputArchive&)>& write);
void read_archive(std::span<const std::byte>& bytes,
                  const std::function<void(cereal::BinaryInputArchive&)>& read);

template <class Value>
[[nodiscard]] std::vector<std::byte> pack(const Value& value) {
  return write_archive([&](cereal::BinaryOutputArchive& archive) { archive(value); });
}

/// Reads one value from the front of `bytes`, and advances past it.
template <class Value>
[[nodiscard]] Value unpack(std::span<const std::byte>& bytes) {
  Value value{};
  read_archive(bytes, [&](cereal::BinaryInputArchive& archive) { archive(value); });
  return value;
}

}  // namespace eofkit::parallel

namespace cereal {

template <class Archive, eofkit::parallel::PlainStruct Value>
void serialize(Archive& archive, Value& value) {
  archive(binary_data(&value, sizeof value));
}

}  // namespace cereal
