#pragma once

#include "load/read/open_arrays.hpp"
#include "load/read/screen.hpp"

namespace eofkit::load {

/// Reads the parts of a selected variable. One for each reading thread.
template <class Value>
class PartReader {
 public:
  /// If it `decodes`, values are unpacked, and NaN where they are missing or not selected. Otherwise they are
  /// as stored.
  PartReader(const dataset::SelectedVariable& selected, OpenArrays& arrays, bool decodes)
      : selected_(selected), arrays_(arrays), decodes_(decodes), screen_(selected.files()) {}

  /// For a box from `SelectedVariable::parts_of`. The values are row-major, and valid until the next call.
  /// Errors name the file.
  [[nodiscard]] std::span<Value> read(const Box& part);

  [[nodiscard]] const io::ReadCounts& counts() const { return workspace_.counts; }
  [[nodiscard]] const Screen& screen() const { return screen_; }

 private:
  /// Reads a box of stored indices, and returns them masked but not unpacked. Unless it decodes, that is a
  /// copy.
  std::span<Value> read_stored(Index file, const Box& box, bool is_all_selected);
  void blank_holes(const Box& box);

  const dataset::SelectedVariable& selected_;
  OpenArrays& arrays_;
  bool decodes_;
  io::Workspace workspace_;
  Screen screen_;
  std::vector<Value> buffer_;
  std::vector<Value> masked_;
  std::span<Value> values_;
  Box flagged_;  ///< The points that `is_selected_` is for.
  std::vector<bool> is_selected_;
};

/// What one reader holds, with values of up to eight bytes.
[[nodiscard]] inline double part_reader_bytes(const dataset::SelectedVariable& selected,
                                              bool decodes = true) {
  return (decodes ? 8.2 : 16.2) * real(selected.part_size()) +
         Screen::bytes_per_file * real(std::ssize(selected.files())) + decoding_bytes(selected.files());
}

/// A part's values as lines × steps × the points of a line, which fits any position of the time axis.
struct PartLayout {
  PartLayout(const Box& part, Index time_axis)
      : lines(volume(Box(part.begin(), part.begin() + time_axis))),
        steps(part[time_axis]),
        line(volume(Box(part.begin() + time_axis + 1, part.end()))) {}

  /// Calls `visit(sample, first_point, values)` for each line of each step.
  template <class Value, class Visit>
  void for_each_line(std::span<Value> values, Visit&& visit) const {
    for (Index l = 0, at = 0; l < lines; ++l) {
      for (Index sample = steps.begin; sample < steps.end; ++sample, at += line)
        visit(sample, l * line, values.subspan(at, line));
    }
  }

  Index lines;
  Range steps;
  Index line;
};

}  // namespace eofkit::load
