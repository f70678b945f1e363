// Rows that stay in the source, and are read again from its tiles.

#include <map>

#include "load/read/tile_reader.hpp"
#include "load/rows/overflow.hpp"

namespace eofkit::load {
namespace {

template <class Value>
class SourceOverflow final : public Overflow<Value> {
 public:
  explicit SourceOverflow(const dataset::Field& field)
      : open_(dataset::SelectedVariable(field)), reader_(open_), columns_(field.columns()) {}

  void fetch(Range slots, Value* rows) override {
    for (auto entry = std::prev(groups_.upper_bound(slots.begin));
         entry != groups_.end() && entry->first < slots.end; ++entry) {
      const auto& [first_slot, group] = *entry;
      if (group.brick != tile_.brick) tile_ = reader_.read({{0, columns_}, group.brick});
      const Range wanted = intersect(slots, {first_slot, first_slot + std::ssize(group.positions)});
      for (Index slot = wanted.begin; slot < wanted.end; ++slot)
        copy_series(rows + (slot - slots.begin) * columns_, columns_,
                    tile_.series(group.positions[slot - first_slot]), tile_.step_stride);
    }
  }

  [[nodiscard]] bool is_writable() const override { return false; }
  void replace(Range /*band*/, const Value* /*rows*/) override {
    require(false, "rows that can be replaced");
  }

 private:
  using typename Overflow<Value>::Placement;

  /// The points that one piece brought, which have consecutive slots.
  struct Group {
    Box brick;
    std::vector<std::int32_t> positions;
  };

  void keep(const Piece<Value>& piece, std::span<const Placement> placements) override {
    require(piece.columns.size() == columns_, "whole series");
    Group group{piece.brick, std::vector<std::int32_t>(placements.size())};
    std::ranges::transform(placements, group.positions.begin(),
                           [](Placement one) { return narrow<std::int32_t>(one.position); });
    const std::scoped_lock lock(groups_mutex_);
    groups_.emplace(placements[0].slot, std::move(group));
  }

  OpenVariable open_;  ///< The first read has judged these values.
  TileReader<Value> reader_;
  Index columns_;
  std::mutex groups_mutex_;
  std::map<Index, Group> groups_;  ///< By first slot.
  Piece<Value> tile_;              ///< The last that was read.
};

}  // namespace

template <class Value>
std::unique_ptr<Overflow<Value>> overflow_in_source(const dataset::Field& field) {
  return std::make_unique<SourceOverflow<Value>>(field);
}

template std::unique_ptr<Overflow<float>> overflow_in_source(const dataset::Field&);
template std::unique_ptr<Overflow<double>> overflow_in_source(const dataset::Field&);

}  // namespace eofkit::load
