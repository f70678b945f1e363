#pragma once

#include "dataset/views/view.hpp"
#include "results/report/json.hpp"

namespace eofkit::html {

/// The entries of a stack's axis after `mode`, such as lags. Without such an axis there is one frame.
class Frames {
 public:
  Frames() = default;
  /// Shows all, or at most `most` at even steps from the one nearest to zero.
  Frames(const dataset::View& view, const std::string& axis, Index most);

  [[nodiscard]] bool has_axis() const { return !axis_.empty(); }
  [[nodiscard]] Index total() const { return std::ssize(values_); }
  [[nodiscard]] const std::vector<Index>& shown() const { return shown_; }

  /// The values shown, and the length of a step as text. Null without an axis.
  [[nodiscard]] Json describe() const;

 private:
  std::string axis_;
  std::string step_;
  std::vector<double> values_ = {0};
  std::vector<Index> shown_ = {0};
};

}  // namespace eofkit::html
