// What a mode consists of, for each method that finds modes of one field.
#pragma once

#include <array>
#include <cstdint>

#include "core/index.hpp"

namespace eofkit::methods {

enum class ModeKind : std::uint8_t { eof, hilbert, embed, pop, lfca };

/// As the attribute `method` has them.
inline constexpr std::array mode_kind_names = {"eof", "hilbert", "embed", "pop", "lfca"};

/// A mode's columns in a matrix are neighbours: the real and then the imaginary part, or the lags in order.
struct ModeForm {
  ModeKind kind = ModeKind::eof;
  Index copies = 1;  ///< Of an embedding: lag l is the field l × step samples after the window's start.
  Index step = 1;

  [[nodiscard]] const char* name() const { return mode_kind_names.at(static_cast<std::size_t>(kind)); }
  [[nodiscard]] bool is_complex() const { return kind == ModeKind::hilbert || kind == ModeKind::pop; }
  [[nodiscard]] bool is_embedded() const { return kind == ModeKind::embed; }
  /// Whether the patterns are combinations of leading EOFs, and the series come from adjoint patterns.
  [[nodiscard]] bool has_adjoints() const { return kind == ModeKind::pop || kind == ModeKind::lfca; }
  /// The real columns of one mode, in a matrix of series and in one of patterns.
  [[nodiscard]] Index series_width() const { return is_complex() ? 2 : 1; }
  [[nodiscard]] Index pattern_width() const { return series_width() * copies; }
  /// From a window's first sample to its last.
  [[nodiscard]] Index span() const { return (copies - 1) * step; }
  void serialize(auto& archive) { archive(kind, copies, step); }
};

}  // namespace eofkit::methods
