// Rows in a scratch file, which turns pieces into whole series with one copy of the data and no index.
//
// The file is a sequence of bands of slots. A band first holds one section for each slab of columns, slots ×
// steps, so a piece is written in a few long runs. The whole band is read to put its rows together, and may
// then be overwritten by them. Values are in a `ValueCode`, so that what was never written reads as NaN.

#include <array>

#include "core/storage/scratch_file.hpp"
#include "load/rows/overflow.hpp"

namespace eofkit::load {
namespace {

/// Of one read or write while pieces are sorted. It stays in cache.
constexpr Index transfer_bytes = 512 * kibibyte;

/// Series of up to `short_series` steps go through a buffer of so many values, to be coded many in one call.
constexpr Index short_series = 16;
constexpr Index coded_together = 2048;

template <class Value>
class ScratchOverflow final : public Overflow<Value> {
 public:
  ScratchOverflow(std::string folder, std::vector<Range> slabs, Index band_rows, ValueCode code)
      : folder_(std::move(folder)),
        slabs_(std::move(slabs)),
        columns_(slabs_.back().end),
        band_rows_(band_rows),
        code_(code) {}

  void fetch(Range slots, Value* rows) override {
    if (slots.end <= replaced_) return fetch_replaced(slots, rows);
    std::vector<std::byte> buffer;
    for (const Range slab : slabs_) {
      for (Range run = {0, slots.begin}; run.end < slots.end;) {
        run = intersect(longest_run(run.end, slab), slots);
        buffer.resize(run.size() * slab.size() * code_.size());
        file().read(offset_of(run.begin, slab), buffer);
        decode_series(buffer.data(), run.size(), slab.size(),
                      rows + (run.begin - slots.begin) * columns_ + slab.begin);
      }
    }
  }

  [[nodiscard]] bool is_writable() const override { return true; }
  [[nodiscard]] Index value_size() const override { return code_.size(); }

  void expect(Range band) override {
    if (!band.empty())
      file().expect(band.begin * columns_ * code_.size(), band_rows_ * columns_ * code_.size());
  }

  void replace(Range band, const Value* rows) override {
    require(band.end <= replaced_ || (band.begin == replaced_ && band.begin % band_rows_ == 0),
            "bands in order");
    if (code_.size() == bytes_of<Value>) {
      file().write(band.begin * columns_ * code_.size(),
                   std::as_bytes(std::span(rows, band.size() * columns_)));
    } else {
      for_each_transfer(band, [&](Index offset, Index first, std::span<std::byte> codes) {
        code_.encode(rows + first, 1, std::ssize(codes) / code_.size(), codes.data());
        file().write(offset, codes);
      });
    }
    replaced_ = std::max(replaced_, band.end);
  }

 private:
  using typename Overflow<Value>::Placement;

  /// Whole rows whose code is no narrower lie as they do in memory.
  void fetch_replaced(Range slots, Value* rows) {
    if (code_.size() == bytes_of<Value>)
      return file().read(slots.begin * columns_ * code_.size(),
                         std::as_writable_bytes(std::span(rows, slots.size() * columns_)));
    for_each_transfer(slots, [&](Index offset, Index first, std::span<std::byte> codes) {
      file().read(offset, codes);
      code_.decode(codes.data(), std::ssize(codes) / code_.size(), rows + first);
    });
  }

  /// Calls `visit(offset in the file, first value, room for codes)` for each stretch of some whole rows.
  void for_each_transfer(Range slots, const auto& visit) const {
    const Index bytes = slots.size() * columns_ * code_.size();
    std::vector<std::byte> buffer(std::min(bytes, transfer_bytes));
    for (Index done = 0; done < bytes; done += transfer_bytes)
      visit(slots.begin * columns_ * code_.size() + done, done / code_.size(),
            std::span(buffer).first(std::min(transfer_bytes, bytes - done)));
  }

  void keep(const Piece<Value>& piece, std::span<const Placement> placements) override {
    const Index steps = piece.columns.size();
    std::vector<std::byte> buffer;
    while (!placements.empty()) {
      const Range run = longest_run(placements[0].slot, piece.columns);
      Index count = 0;
      while (count < std::min(run.size(), std::ssize(placements)) &&
             placements[count].slot == run.begin + count)
        ++count;
      buffer.resize(count * steps * code_.size());
      encode_series(piece, placements.first(count), buffer.data());
      file().write(offset_of(run.begin, piece.columns), buffer);
      placements = placements.subspan(count);
    }
  }

  void encode_series(const Piece<Value>& piece, std::span<const Placement> placements,
                     std::byte* codes) const {
    const Index steps = piece.columns.size();
    const Index together = steps > short_series ? 1 : coded_together / steps;
    std::array<Value, coded_together> values;  // NOLINT(*-member-init)
    for (Index first = 0; first < std::ssize(placements); first += together) {
      std::byte* to = codes + first * steps * code_.size();
      if (together == 1) {
        code_.encode(piece.series(placements[first].position), piece.step_stride, steps, to);
        continue;
      }
      const Index count = std::min(together, std::ssize(placements) - first);
      for (Index step = 0; step < steps; ++step) {
        for (Index i = 0; i < count; ++i)
          values[i * steps + step] = piece.series(placements[first + i].position)[step * piece.step_stride];
      }
      code_.encode(values.data(), 1, count * steps, to);
    }
  }

  /// Puts `series` of so many `steps` into as many rows.
  void decode_series(const std::byte* codes, Index series, Index steps, Value* rows) const {
    const Index together = steps > short_series ? 1 : coded_together / steps;
    std::array<Value, coded_together> values;  // NOLINT(*-member-init)
    for (Index first = 0; first < series; first += together) {
      const std::byte* from = codes + first * steps * code_.size();
      if (together == 1) {
        code_.decode(from, steps, rows + first * columns_);
        continue;
      }
      const Index count = std::min(together, series - first);
      code_.decode(from, count * steps, values.data());
      for (Index step = 0; step < steps; ++step) {
        for (Index i = 0; i < count; ++i) rows[(first + i) * columns_ + step] = values[i * steps + step];
      }
    }
  }

  /// The slots from `first` that one transfer can take.
  [[nodiscard]] Range longest_run(Index first, Range slab) const {
    return {first, std::min(first + ceil_div(transfer_bytes, slab.size() * code_.size()),
                            round_up(first + 1, band_rows_))};
  }

  [[nodiscard]] Index offset_of(Index slot, Range slab) const {
    const Index in_band = slot % band_rows_;
    return ((slot - in_band) * columns_ + slab.begin * band_rows_ + in_band * slab.size()) * code_.size();
  }

  /// It is made when a row first needs it.
  const ScratchFile& file() {
    std::call_once(made_, [&] { file_ = std::make_unique<ScratchFile>(folder_); });
    return *file_;
  }

  std::string folder_;
  std::once_flag made_;
  std::unique_ptr<ScratchFile> file_;
  std::vector<Range> slabs_;
  Index columns_;
  Index band_rows_;
  ValueCode code_;
  Index replaced_ = 0;  ///< The slots before this hold whole rows.
};

}  // namespace

template <class Value>
std::unique_ptr<Overflow<Value>> overflow_to_scratch(const std::string& folder, std::vector<Range> slabs,
                                                     Index band_rows, ValueCode code) {
  return std::make_unique<ScratchOverflow<Value>>(folder, std::move(slabs), band_rows, code);
}

template std::unique_ptr<Overflow<float>> overflow_to_scratch(const std::string&, std::vector<Range>, Index,
                                                              ValueCode);
template std::unique_ptr<Overflow<double>> overflow_to_scratch(const std::string&, std::vector<Range>, Index,
                                                               ValueCode);

}  // namespace eofkit::load
