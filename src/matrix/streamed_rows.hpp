#pragma once

#include <future>

#include "matrix/panel_source.hpp"

namespace eofkit::matrix {

/// Rows that are fetched for each sweep. They stand in numbered slots, some of which may be out of use.
template <class Value>
struct Shelf {
  std::vector<bool> is_used;  ///< For each slot.
  Index stride = 0;           ///< Values from one slot to the next.
  Index value_size = 0;       ///< On the disk.
  /// Called on another thread, and never twice at once.
  std::function<void(Range slots, Value* rows)> fetch;
  /// If it is set, it is called on the sweep's own thread with the used rows of each fetch, to change them.
  std::function<void(std::span<Value* const> rows)> prepare;
};

/// Resident rows, followed by those of a shelf. One panel is fetched while the one before it is visited.
template <class Value>
class StreamedRows final : public PanelSource {
 public:
  /// `weights` cover all rows, and the caller keeps them and the resident rows alive. Two panels are held.
  StreamedRows(std::span<const Value* const> resident, Shelf<Value> shelf, std::span<const double> weights,
               Index columns, Index panel_rows)
      : resident_(resident),
        shelf_(std::move(shelf)),
        weights_(weights),
        columns_(columns),
        panel_rows_(panel_rows),
        buffers_(2 * panel_rows * shelf_.stride) {}

  [[nodiscard]] Index columns() const override { return columns_; }
  [[nodiscard]] std::span<const double> weights() const override { return weights_; }
  [[nodiscard]] Index value_size() const override { return bytes_of<Value>; }
  [[nodiscard]] Index streamed_bytes() const override {
    return std::ssize(shelf_.is_used) * shelf_.stride * shelf_.value_size;
  }

  void sweep(const Visitor& visit) const override {
    std::future<void> coming = start_fetching(0);
    Index first_row = 0;
    const auto visit_rows = [&](std::span<const Value* const> rows) {
      if (!rows.empty()) visit({rows, weights_.subspan(first_row, rows.size()), columns_}, first_row);
      first_row += std::ssize(rows);
    };
    visit_rows(resident_);
    std::vector<Value*> rows;
    for (Index panel = 0; coming.valid(); ++panel) {
      coming.get();
      coming = start_fetching(panel + 1);
      rows.clear();
      const Range slots = slots_of(panel);
      for (Index slot = slots.begin; slot < slots.end; ++slot) {
        if (shelf_.is_used[slot]) rows.push_back(buffer_of(panel) + (slot - slots.begin) * shelf_.stride);
      }
      if (shelf_.prepare) shelf_.prepare(rows);
      visit_rows(rows);
    }
  }

 private:
  [[nodiscard]] Range slots_of(Index panel) const {
    return intersect({panel * panel_rows_, (panel + 1) * panel_rows_}, {0, std::ssize(shelf_.is_used)});
  }
  [[nodiscard]] Value* buffer_of(Index panel) const {
    return buffers_.data() + panel % 2 * panel_rows_ * shelf_.stride;
  }
  /// Not valid past the last panel.
  [[nodiscard]] std::future<void> start_fetching(Index panel) const {
    if (slots_of(panel).empty()) return {};
    return std::async(std::launch::async, [this, panel] { shelf_.fetch(slots_of(panel), buffer_of(panel)); });
  }

  std::span<const Value* const> resident_;
  Shelf<Value> shelf_;
  std::span<const double> weights_;
  Index columns_;
  Index panel_rows_;
  mutable std::vector<Value> buffers_;
};

}  // namespace eofkit::matrix
