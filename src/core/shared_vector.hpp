#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/box.hpp"

namespace eofkit {

/// A vector whose copies share its items until one of them is edited.
template <class Item>
class SharedVector {
 public:
  SharedVector() = default;
  explicit SharedVector(std::vector<Item> items)
      : items_(std::make_shared<std::vector<Item>>(std::move(items))) {}

  [[nodiscard]] const Item* begin() const { return items_ ? items_->data() : nullptr; }
  [[nodiscard]] const Item* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return items_ ? items_->size() : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const Item& operator[](std::size_t i) const { return (*items_)[i]; }

  /// Copies the items if they are shared. The result is this vector's alone until that is next copied.
  [[nodiscard]] std::vector<Item>& edit() {
    if (items_.use_count() != 1) items_ = std::make_shared<std::vector<Item>>(begin(), end());
    return *items_;
  }

  void keep(const std::vector<bool>& is_kept) {
    if (std::ranges::find(is_kept, false) != is_kept.end()) keep_flagged(edit(), is_kept);
  }

  void serialize(auto& archive) { archive(edit()); }

 private:
  std::shared_ptr<std::vector<Item>> items_;
};

}  // namespace eofkit
