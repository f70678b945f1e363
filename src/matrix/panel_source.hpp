// Where the rows of the matrix come from.
#pragma once

#include <functional>

#include "linalg/kernels/kernels.hpp"

namespace eofkit::matrix {

/// This rank's rows of A, as a sequence of panels.
class PanelSource {
 public:
  /// Gets a panel, and the number of its first row among this rank's rows.
  using Visitor = std::function<void(const linalg::Panel& panel, Index first_row)>;

  virtual ~PanelSource() = default;

  [[nodiscard]] virtual Index columns() const = 0;
  /// w for each of this rank's rows.
  [[nodiscard]] virtual std::span<const double> weights() const = 0;
  /// Bytes of each value as held: 4 or 8.
  [[nodiscard]] virtual Index value_size() const = 0;
  /// What each sweep reads from disk.
  [[nodiscard]] virtual Index streamed_bytes() const { return 0; }
  /// Visits every row once, in order. It can throw if any are streamed.
  virtual void sweep(const Visitor& visit) const = 0;
};

/// Rows in memory, which the caller keeps alive.
class ResidentRows final : public PanelSource {
 public:
  explicit ResidentRows(linalg::Panel all) : all_(all) {}

  [[nodiscard]] Index columns() const override { return all_.columns; }
  [[nodiscard]] std::span<const double> weights() const override { return all_.weights; }
  [[nodiscard]] Index value_size() const override {
    return std::visit([](auto rows) { return bytes_of<decltype(**rows.data())>; }, all_.rows);
  }
  void sweep(const Visitor& visit) const override { visit(all_, 0); }

 private:
  linalg::Panel all_;
};

}  // namespace eofkit::matrix
