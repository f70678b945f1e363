#include "transform/maps/patches.hpp"

#include <cmath>
#include <map>

#include "core/vectorised.hpp"

namespace eofkit::transform {
namespace {

using regrid::SparseRows;

std::span<const std::int32_t> sources_of(const SparseRows& rows, Index row) {
  return std::span(rows.sources).subspan(rows.starts[row], rows.starts[row + 1] - rows.starts[row]);
}

Index block_at(Index cell, Plane shape, Plane block) {
  return cell / shape[1] / block[0] * shape[1] + cell % shape[1] / block[1];
}

/// Numbers the sources within the smallest box that holds them.
void crop(Taps& taps, std::int32_t width) {
  PlaneBox& box = taps.source = {Range{std::numeric_limits<Index>::max(), 0}, Range{width, 0}};
  for (const std::int32_t cell : taps.sources) {
    const Plane place = {cell / width, cell % width};
    for (const int d : {0, 1})
      box[d] = {std::min(box[d].begin, place[d]), std::max(box[d].end, place[d] + 1)};
  }
  for (std::int32_t& cell : taps.sources)
    cell = narrow<std::int32_t>((cell / width - box[0].begin) * box[1].size() + cell % width - box[1].begin);
  taps.targets.shrink_to_fit();
  taps.ends.shrink_to_fit();
  taps.sources.shrink_to_fit();
  taps.weights.shrink_to_fit();
}

/// Appends the taps of each block of a source of this shape. Target i has the row `chosen[i]`, or none if
/// that is negative.
std::vector<const Taps*> cut(const SparseRows& rows, std::span<const Index> chosen, Plane shape, Plane block,
                             std::deque<Taps>& all) {
  std::map<Index, Taps> by_block;
  auto last = by_block.end();
  for (std::int32_t target = 0; target < std::ssize(chosen); ++target) {
    if (chosen[target] < 0) continue;
    for (Index k = rows.starts[chosen[target]]; k < rows.starts[chosen[target] + 1]; ++k) {
      if (const Index number = block_at(rows.sources[k], shape, block);
          last == by_block.end() || last->first != number)
        last = by_block.try_emplace(number).first;
      Taps& taps = last->second;
      if (taps.targets.empty() || taps.targets.back() != target) {
        taps.targets.push_back(target);
        taps.ends.emplace_back();
      }
      taps.sources.push_back(rows.sources[k]);
      taps.weights.push_back(rows.values[k]);
      taps.ends.back() = std::ssize(taps.sources);
    }
  }
  std::vector<const Taps*> added;
  for (auto& entry : by_block) {
    crop(entry.second, narrow<std::int32_t>(shape[1]));
    added.push_back(&all.emplace_back(std::move(entry.second)));
  }
  return added;
}

EOFKIT_VECTORISED void add_line(const double* values, Index length, double weight, double* sums,
                                double* covers) {
  if (covers == nullptr) {
#pragma omp simd
    for (Index i = 0; i < length; ++i) sums[i] += weight * values[i];
    return;
  }
#pragma omp simd
  for (Index i = 0; i < length; ++i) {
    const double term = weight * values[i];
    sums[i] += std::isnan(term) ? 0.0 : term;
    covers[i] += std::isnan(term) ? 0.0 : weight;
  }
}

void gather(const Taps& taps, const double* values, double* sums) {
  for (Index i = 0, k = 0; i < std::ssize(taps.targets); ++i) {
    double sum = 0;
    for (; k < taps.ends[i]; ++k) sum += taps.weights[k] * values[taps.sources[k]];
    sums[taps.targets[i]] += sum;
  }
}

/// Both at once, since the time goes on the indices.
void gather(const Taps& taps, const double* values, const double* shares, double* sums, double* covers) {
  for (Index i = 0, k = 0; i < std::ssize(taps.targets); ++i) {
    double sum = 0;
    double cover = 0;
    for (; k < taps.ends[i]; ++k) {
      sum += taps.weights[k] * values[taps.sources[k]];
      cover += taps.weights[k] * shares[taps.sources[k]];
    }
    sums[taps.targets[i]] += sum;
    covers[taps.targets[i]] += cover;
  }
}

/// The same for values that may be missing.
void gather_valid(const Taps& taps, const double* values, double* sums, double* covers) {
  for (Index i = 0, k = 0; i < std::ssize(taps.targets); ++i) {
    double sum = 0;
    double cover = 0;
    for (; k < taps.ends[i]; ++k) {
      const double value = values[taps.sources[k]];
      if (std::isnan(value)) continue;
      sum += taps.weights[k] * value;
      cover += taps.weights[k];
    }
    sums[taps.targets[i]] += sum;
    covers[taps.targets[i]] += cover;
  }
}

/// The mean length of the runs of a line whose cells lie in one block.
class RunLengths {
 public:
  void begin_line() { last_ = -1; }
  void add(Index block) {
    ++cells_;
    runs_ += std::exchange(last_, block) == block ? 0 : 1;
  }
  [[nodiscard]] double mean() const { return runs_ == 0 ? 1 : real(cells_) / real(runs_); }

 private:
  Index last_ = -1;
  Index cells_ = 0;
  Index runs_ = 0;
};

}  // namespace

std::array<std::vector<bool>, 2> PlaneWeights::needed_indices() const {
  std::array needed = {std::vector<bool>(source[0]), std::vector<bool>(source[1])};
  std::array is_line_wanted = {std::vector<bool>(target[0]), std::vector<bool>(target[1])};
  for (Index cell = 0; cell < std::ssize(is_wanted); ++cell) {
    if (!is_wanted[cell]) continue;
    is_line_wanted[0][cell / target[1]] = is_line_wanted[1][cell % target[1]] = true;
    if (across != nullptr) continue;
    for (const Index own : sources_of(*along, cell))
      needed[0][own / source[1]] = needed[1][own % source[1]] = true;
  }
  for (int d = 0; d < 2 && across != nullptr; ++d) {
    for (Index line = 0; line < target[d]; ++line) {
      if (!is_line_wanted[d][line]) continue;
      for (const Index own : sources_of(d == 0 ? *across : *along, line)) needed[d][own] = true;
    }
  }
  return needed;
}

std::array<double, 2> PlaneWeights::spans_of(Plane block) const {
  std::array<double, 2> spans = {};
  for (const int d : {0, 1}) {
    RunLengths runs;
    const Index lines = across != nullptr ? 1 : target[1 - d];
    for (Index line = 0; line < lines; ++line) {
      runs.begin_line();
      for (Index i = 0; i < target[d]; ++i) {
        const auto own = across != nullptr
                             ? sources_of(d == 0 ? *across : *along, i)
                             : sources_of(*along, d == 0 ? i * target[1] + line : line * target[1] + i);
        if (!own.empty()) runs.add(across != nullptr ? own[0] / block[d] : block_at(own[0], source, block));
      }
    }
    spans[d] = runs.mean();
  }
  return spans;
}

Patchwork::Patchwork(const PlaneWeights& weights, Plane block, const PlaneBox& box)
    : width_(box[1].size()), blanks_(area_of(box), NAN) {
  if (weights.across != nullptr) {
    add_separable(weights, block, box);
    return;
  }
  std::vector<Index> rows = sums_of_offsets({offsets_of(box[0], weights.target[1]), offsets_of(box[1])});
  for (Index& row : rows) row = weights.is_wanted[row] ? row : -1;
  for (const Taps* taps : cut(*weights.along, rows, weights.source, block, taps_)) {
    patches_.push_back({taps->source, nullptr, taps});
    for (const Index target : taps->targets) blanks_[target] = 0;
  }
}

void Patchwork::add_separable(const PlaneWeights& weights, Plane block, const PlaneBox& box) {
  const auto is_wanted = [&](Index i, Index j) -> bool {
    return weights.is_wanted[(box[0].begin + i) * weights.target[1] + box[1].begin + j];
  };
  std::vector<Index> rows(box[0].size(), -1);
  std::vector<Index> columns(width_, -1);
  for (Index i = 0; i < box[0].size(); ++i) {
    for (Index j = 0; j < width_; ++j) {
      if (!is_wanted(i, j)) continue;
      rows[i] = box[0].begin + i;
      columns[j] = box[1].begin + j;
    }
  }
  const std::vector<const Taps*> all_along =
      cut(*weights.along, columns, {1, weights.source[1]}, {1, block[1]}, taps_);
  for (const Taps* across : cut(*weights.across, rows, {1, weights.source[0]}, {1, block[0]}, taps_)) {
    for (const Taps* along : all_along) {
      bool is_needed = false;
      for (const Index i : across->targets) {
        for (const Index j : along->targets) {
          blanks_[i * width_ + j] = 0;
          is_needed = is_needed || is_wanted(i, j);
        }
      }
      if (is_needed) patches_.push_back({{across->source[1], along->source[1]}, across, along});
    }
  }
}

void Patchwork::add(const Patch& patch, const double* values, double* sums, double* covers,
                    std::vector<double>& workspace) const {
  if (patch.across == nullptr)
    return covers == nullptr ? gather(*patch.along, values, sums)
                             : gather_valid(*patch.along, values, sums, covers);
  // Whole lines of the source are summed first, which leaves one line to gather from for each of the
  // target's.
  const Taps& across = *patch.across;
  const Index length = patch.source[1].size();
  for (Index i = 0, k = 0; i < std::ssize(across.targets); ++i) {
    workspace.assign((covers == nullptr ? 1 : 2) * length, 0);
    double* shares = covers == nullptr ? nullptr : &workspace[length];
    for (; k < across.ends[i]; ++k)
      add_line(values + across.sources[k] * length, length, across.weights[k], workspace.data(), shares);
    const Index start = across.targets[i] * width_;
    if (covers == nullptr) {
      gather(*patch.along, workspace.data(), sums + start);
    } else {
      gather(*patch.along, workspace.data(), shares, sums + start, covers + start);
    }
  }
}

}  // namespace eofkit::transform
