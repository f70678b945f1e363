// The maps of a field whose files are on several grids.
#pragma once

#include "transform/maps/transform.hpp"

namespace eofkit::load {

/// One thread's stages for the files of one grid.
struct StageChain {
  Range columns;  ///< Among the source's. Its stages count them from 0.
  std::unique_ptr<transform::MapStage> last;
  std::vector<transform::MapStage*> all;
};

/// Hands each read to the chain that has its columns. Only the latest one keeps its buffers and its files.
class ChainsStage final : public transform::MapStage {
 public:
  explicit ChainsStage(std::vector<StageChain> chains) : chains_(std::move(chains)) {}

  void load(Range columns, const Box& box) override {
    const StageChain& chain = chain_at(columns.begin);
    if (current_ != nullptr && current_ != &chain) std::ranges::for_each(current_->all, &MapStage::rest);
    current_ = &chain;
    chain.last->load(own(chain, columns), box);
  }

  bool expect(Range columns, const Box& box) override {
    const StageChain& chain = chain_at(columns.begin);
    return chain.last->expect(own(chain, columns), box);
  }

  std::span<double> map(Index column) override {
    return current_->last->map(column - current_->columns.begin);
  }

 private:
  [[nodiscard]] const StageChain& chain_at(Index column) const {
    return *std::ranges::upper_bound(chains_, column, {},
                                     [](const StageChain& chain) { return chain.columns.end; });
  }
  [[nodiscard]] static Range own(const StageChain& chain, Range columns) {
    return {columns.begin - chain.columns.begin, columns.end - chain.columns.begin};
  }

  std::vector<StageChain> chains_;
  const StageChain* current_ = nullptr;
};

}  // namespace eofkit::load
