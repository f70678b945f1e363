// Rows in a scratch file, which turns pieces into whole series with one copy of the data and no index.
//
// The file is a sequence of bands of slots. A band first holds one section for each slab of columns, slots ×
// steps, so a piece is written in a few long runs. The whole band is read to put its rows together, and is
// then overwritten by them. Until then its bits are inverted, so that what was never written reads as NaN.

#include <bit>

#include "core/scratch_file.hpp"
#include "load/rows/overflow.hpp"

namespace eofkit::load {
namespace {

/// Of one read or write while pieces are sorted. It stays in cache.
constexpr Index transfer_bytes = 512 * kibibyte;

template <class Value>
using Bits = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;

template <class From, class To>
void copy_inverted(const From* from, Index stride, Index count, To* to) {
  if (stride == 1) {
    for (Index i = 0; i < count; ++i) to[i] = std::bit_cast<To>(~std::bit_cast<Bits<To>>(from[i]));
  } else {
#pragma GCC unroll 8
    for (Index i = 0; i < count; ++i) to[i] = std::bit_cast<To>(~std::bit_cast<Bits<To>>(from[i * stride]));
  }
}

template <class Value>
class ScratchOverflow final : public Overflow<Value> {
 public:
  ScratchOverflow(std::string folder, std::vector<Range> slabs, Index band_rows)
      : folder_(std::move(folder)),
        slabs_(std::move(slabs)),
        columns_(slabs_.back().end),
        band_rows_(band_rows) {}

  void fetch(Range slots, Value* rows) override {
    if (slots.end <= replaced_) {
      file().read(slots.begin * columns_ * bytes_of<Value>,
                  std::as_writable_bytes(std::span(rows, slots.size() * columns_)));
      return;
    }
    std::vector<Bits<Value>> buffer;
    for (const Range slab : slabs_) {
      for (Range run = {0, slots.begin}; run.end < slots.end;) {
        run = intersect(longest_run(run.end, slab), slots);
        buffer.resize(run.size() * slab.size());
        file().read(offset_of(run.begin, slab), std::as_writable_bytes(std::span(buffer)));
        for (Index i = 0; i < run.size(); ++i)
          copy_inverted(&buffer[i * slab.size()], 1, slab.size(),
                        rows + (run.begin - slots.begin + i) * columns_ + slab.begin);
      }
    }
  }

  [[nodiscard]] bool is_writable() const override { return true; }

  void replace(Range band, const Value* rows) override {
    require(band.end <= replaced_ || (band.begin == replaced_ && band.begin % band_rows_ == 0),
            "bands in order");
    file().write(band.begin * columns_ * bytes_of<Value>,
                 std::as_bytes(std::span(rows, band.size() * columns_)));
    replaced_ = std::max(replaced_, band.end);
  }

 private:
  using typename Overflow<Value>::Placement;

  void keep(const Piece<Value>& piece, std::span<const Placement> placements) override {
    const Index steps = piece.columns.size();
    std::vector<Bits<Value>> buffer;
    while (!placements.empty()) {
      const Range run = longest_run(placements[0].slot, piece.columns);
      Index count = 0;
      while (count < std::min(run.size(), std::ssize(placements)) &&
             placements[count].slot == run.begin + count)
        ++count;
      buffer.resize(count * steps);
      for (Index i = 0; i < count; ++i)
        copy_inverted(piece.series(placements[i].position), piece.step_stride, steps, &buffer[i * steps]);
      file().write(offset_of(run.begin, piece.columns), std::as_bytes(std::span(buffer)));
      placements = placements.subspan(count);
    }
  }

  /// The slots from `first` that one transfer can take.
  [[nodiscard]] Range longest_run(Index first, Range slab) const {
    return {first, std::min(first + ceil_div(transfer_bytes, slab.size() * bytes_of<Value>),
                            round_up(first + 1, band_rows_))};
  }

  [[nodiscard]] Index offset_of(Index slot, Range slab) const {
    const Index in_band = slot % band_rows_;
    return ((slot - in_band) * columns_ + slab.begin * band_rows_ + in_band * slab.size()) * bytes_of<Value>;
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
  Index replaced_ = 0;  ///< The slots before this hold whole rows.
};

}  // namespace

template <class Value>
std::unique_ptr<Overflow<Value>> overflow_to_scratch(const std::string& folder, std::vector<Range> slabs,
                                                     Index band_rows) {
  return std::make_unique<ScratchOverflow<Value>>(folder, std::move(slabs), band_rows);
}

template std::unique_ptr<Overflow<float>> overflow_to_scratch(const std::string&, std::vector<Range>, Index);
template std::unique_ptr<Overflow<double>> overflow_to_scratch(const std::string&, std::vector<Range>, Index);

}  // namespace eofkit::load
