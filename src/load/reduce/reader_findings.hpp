// What reading finds besides values, and which the checks after a read need of every tile.
#pragma once

#include <atomic>

#include "load/read/open_variable.hpp"
#include "transform/maps/transform.hpp"

namespace eofkit::load {

/// What a rank's threads have met in reducing steps.
struct StepFindings {
  std::vector<std::atomic<std::uint8_t>> has_value;  ///< For each step.
  std::atomic<bool> has_partial_means = false;       ///< At some point, such that a cycle may be in them.
};

/// Where one reader's findings go.
struct ReaderFindings {
  /// Calls `read`, and returns what that has found as bytes.
  [[nodiscard]] std::vector<std::byte> of(const std::function<void()>& read) const;
  /// Takes such bytes from the front of a record, as if it had found them itself.
  void add(std::span<const std::byte>& record) const;

  std::vector<Screen*> screens;  ///< Of the source and of the operands.
  std::vector<transform::MapStage*> stages;
  StepFindings* steps = nullptr;
};

}  // namespace eofkit::load
