#pragma once

#include <vector>

#include "matrix/panel_source.hpp"

namespace eofkit::matrix {

/// The rows of several sources, one after another. The caller keeps them alive, and their weights unchanged.
class StackedRows final : public PanelSource {
 public:
  explicit StackedRows(std::vector<const PanelSource*> sources) : sources_(std::move(sources)) {
    if (sources_.size() == 1) return;
    for (const PanelSource* source : sources_)
      weights_.insert(weights_.end(), source->weights().begin(), source->weights().end());
  }

  [[nodiscard]] Index columns() const override { return sources_[0]->columns(); }
  [[nodiscard]] std::span<const double> weights() const override {
    return sources_.size() == 1 ? sources_[0]->weights() : weights_;
  }
  [[nodiscard]] Index value_size() const override { return sources_[0]->value_size(); }
  [[nodiscard]] Index streamed_bytes() const override {
    Index bytes = 0;
    for (const PanelSource* source : sources_) bytes += source->streamed_bytes();
    return bytes;
  }

  void sweep(const Visitor& visit) const override {
    Index earlier_rows = 0;
    for (const PanelSource* source : sources_) {
      source->sweep(
          [&](const linalg::Panel& panel, Index first_row) { visit(panel, earlier_rows + first_row); });
      earlier_rows += std::ssize(source->weights());
    }
  }

 private:
  std::vector<const PanelSource*> sources_;
  std::vector<double> weights_;  ///< Unless there is only one source.
};

}  // namespace eofkit::matrix
