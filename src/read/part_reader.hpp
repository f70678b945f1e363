#pragma once

#include "read/open_arrays.hpp"
#include "read/screen.hpp"

namespace eofkit::read {

/// Reads the parts of a cutout. One for each reading thread.
template <class Value>
class PartReader {
 public:
  /// If it `decodes`, values are unpacked, and NaN where they are missing or not selected. Otherwise they are
  /// as stored.
  PartReader(const dataset::Cutout& cutout, OpenArrays& arrays, bool decodes)
      : cutout_(cutout), arrays_(arrays), decodes_(decodes), screen_(cutout.files()) {}

  /// For a box from `Cutout::parts_of`. The values are row-major, and valid until the next call. Errors name
  /// the file.
  [[nodiscard]] std::span<Value> read(const Box& part);

  [[nodiscard]] const storage::ReadCounts& counts() const { return workspace_.counts; }
  [[nodiscard]] const Screen& screen() const { return screen_; }

 private:
  /// Reads a box of stored indices, and returns them masked but not unpacked. Unless it decodes, that is a
  /// copy.
  std::span<Value> read_stored(Index file, const Box& box, bool is_all_selected);
  void blank_holes(const Box& box);

  const dataset::Cutout& cutout_;
  OpenArrays& arrays_;
  bool decodes_;
  storage::Workspace workspace_;
  Screen screen_;
  std::vector<Value> buffer_;
  std::vector<Value> masked_;
  std::span<Value> values_;
  Box flagged_;  ///< The points that `is_selected_` is for.
  std::vector<bool> is_selected_;
};

/// What one reader holds, with values of up to eight bytes.
[[nodiscard]] inline double part_reader_bytes(const dataset::Cutout& cutout, bool decodes = true) {
  return (decodes ? 8.2 : 16.2) * real(cutout.part_size()) +
         Screen::bytes_per_file * real(std::ssize(cutout.files())) + decoding_bytes(cutout.files());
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

}  // namespace eofkit::read
