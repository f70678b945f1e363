#pragma once

#include <string_view>

#include "core/text.hpp"

namespace eofkit::cf {

/// Reads the parts of a timestamp from the front of a text.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  /// How many digits come next.
  [[nodiscard]] std::size_t digits_ahead() const {
    return std::min(rest_.find_first_not_of("0123456789"), rest_.size());
  }
  [[nodiscard]] bool at_digit() const { return !done() && rest_[0] >= '0' && rest_[0] <= '9'; }

  bool skip(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void skip_blanks() { rest_ = trim(rest_); }

  /// Up to `most` digits, or -1 if there is none.
  int digits(int most) {
    if (!at_digit()) return -1;
    int value = 0;
    for (; most > 0 && at_digit(); --most, rest_.remove_prefix(1)) value = 10 * value + (rest_[0] - '0');
    return value;
  }

  double fraction() {
    double value = 0;
    double place = 0.1;
    for (; at_digit(); place /= 10) value += place * digits(1);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace eofkit::cf
