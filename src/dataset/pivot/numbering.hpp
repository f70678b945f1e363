#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::dataset {

/// Numbers distinct strings of bytes from 0, in the order of their arrival. Each costs about 20 bytes besides
/// its own. Strings that come again in that order, as the keys of a sorted table do, are not even hashed.
class Numbering {
 public:
  using Number = std::uint32_t;

  [[nodiscard]] Index size() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::string_view operator[](Index number) const {
    return {bytes_.data() + starts_[number], starts_[number + 1] - starts_[number]};
  }
  [[nodiscard]] Index held_bytes() const;

  /// The string's number, which is new if the string is.
  Number add(std::string_view key) {
    if (latest_ + 1 < size() && (*this)[latest_ + 1] == key) return ++latest_;
    if (latest_ < size() && (*this)[latest_] == key) return latest_;
    return latest_ = look_up(key);
  }
  /// The same for a string of one more byte at the front.
  Number add(char tag, std::string_view rest) {
    if (latest_ + 1 < size()) {
      const std::string_view next = (*this)[latest_ + 1];
      if (next.starts_with(tag) && next.substr(1) == rest) return ++latest_;
    }
    joined_.resize(rest.size() + 1);
    joined_[0] = tag;
    std::ranges::copy(rest, joined_.begin() + 1);
    return latest_ = look_up({joined_.data(), joined_.size()});
  }
  [[nodiscard]] std::optional<Number> find(std::string_view key) const;

  /// Collective. Every rank's strings, with the same numbers on all.
  [[nodiscard]] Numbering united(const parallel::Communicator& comm) &&;

  void serialize(auto& archive) { archive(bytes_, starts_, slots_); }

 private:
  static constexpr Number vacant = ~Number{0};

  /// That of the string, or the vacant one that it would take.
  [[nodiscard]] std::size_t slot_of(std::string_view key) const;
  Number look_up(std::string_view key);

  std::string bytes_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Number> slots_ = std::vector<Number>(16, vacant);  ///< A power of two, and at most half full.
  Number latest_ = 0;
  std::vector<char> joined_;
};

}  // namespace eofkit::dataset
