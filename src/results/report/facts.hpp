// What a result says in its small variables, and of how it was made.
#pragma once

#include "results/report/frames.hpp"

namespace eofkit::html {

/// The small variables of a result, for its leading modes. One that is absent or has another shape is an
/// input error.
class Tables {
 public:
  /// The file has `modes`, of which the page lists some and draws some. The view and the frames must outlive
  /// this.
  Tables(const dataset::View& view, Index modes, Index listed, Index drawn, const Frames& frames)
      : view_(view), modes_(modes), listed_(listed), drawn_(drawn), frames_(frames) {}

  [[nodiscard]] const Attributes& attributes() const { return view_.schema().attributes; }
  /// A global attribute that must be one number.
  [[nodiscard]] double setting(const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const { return view_.schema().find(name) != nullptr; }
  /// An attribute of a variable: empty, or null, if it has none.
  [[nodiscard]] std::string text(const std::string& name, const std::string& attribute) const;
  [[nodiscard]] Json number(const std::string& name, const std::string& attribute) const;

  [[nodiscard]] double scalar(const std::string& name) const { return read(name, {}, 0)[0]; }
  /// These are for the modes that are listed. Rows are row-major, and columns go under their own names.
  [[nodiscard]] std::vector<double> column(const std::string& name) const;
  [[nodiscard]] Json columns(std::initializer_list<const char*> names) const;
  [[nodiscard]] std::vector<double> rows(const std::string& name, Index width) const;
  [[nodiscard]] std::vector<std::string> labels(const std::string& name) const;
  /// The modes that are drawn × the frames that are shown.
  [[nodiscard]] std::vector<double> for_each_map(const std::string& name) const;

 private:
  [[nodiscard]] std::vector<double> read(const std::string& name, const Shape& shape, Index rows) const;

  const dataset::View& view_;
  Index modes_;
  Index listed_;
  Index drawn_;
  const Frames& frames_;
};

/// The command, the inputs, the notices, and the other global attributes as pairs of a name and a text. Long
/// lists keep their two ends.
[[nodiscard]] Json describe_run(const Attributes& attributes);

}  // namespace eofkit::html
