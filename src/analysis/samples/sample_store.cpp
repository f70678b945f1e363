#include "analysis/samples/sample_store.hpp"

#include <cmath>
#include <cstring>

#include "cf/encoding.hpp"
#include "core/vectorised.hpp"

namespace eofkit::analysis {
namespace {

constexpr Index longest_written_run = 32 * kibibyte;  ///< In values.

template <class Value>
EOFKIT_VECTORISED void copy_unmarked(std::span<const double> from, Value* to) {
#pragma omp simd
  for (std::size_t i = 0; i < from.size(); ++i) {
    const auto value = static_cast<Value>(from[i]);
    to[i] = value == static_cast<Value>(cf::default_real_fill) ? NAN : value;
  }
}

}  // namespace

class SampleStore::Reader final : public SampleReader {
 public:
  explicit Reader(const SampleStore& store)
      : store_(store),
        bytes_(volume(store.shape_) / (store.shape_[0] * store.shape_[1]) * store.value_size_) {}

  /// Each thread fills an even share of the bytes.
  void read(parallel::ThreadPool& pool, std::span<const Index> entries, std::byte* values) override {
    pool.share(std::ssize(entries) * bytes_, [&](Range share, int /*worker*/) {
      const auto for_each_piece = [&](const auto& visit) {
        for (Index i = share.begin / bytes_; i * bytes_ < share.end; ++i) {
          const Range piece = intersect(share, {i * bytes_, (i + 1) * bytes_});
          visit(piece.begin + (entries[i] - i) * bytes_, std::span(values + piece.begin, piece.size()));
        }
      };
      if (store_.memory_) {
        return for_each_piece(
            [first = store_.memory_->data<std::byte>()](Index offset, std::span<std::byte> to) {
              std::memcpy(to.data(), first + offset, to.size());
            });
      }
      const ScratchFile& file = store_.file_.value();
      for_each_piece([&](Index offset, std::span<std::byte> to) { file.expect(offset, std::ssize(to)); });
      for_each_piece([&](Index offset, std::span<std::byte> to) { file.read(offset, to); });
    });
  }

 private:
  const SampleStore& store_;
  Index bytes_;  ///< Of a sample.
};

SampleStore::SampleStore(const results::FieldArray& array, const std::string& scratch)
    : shape_(array.shape), value_size_(size_of(array.variable.type)) {
  if (scratch.empty()) {
    memory_.emplace(volume(shape_) * value_size_);
  } else {
    file_.emplace(scratch);
  }
}

template <class Value>
void SampleStore::write_runs(const results::FieldSlab& slab) {
  const Box all = whole(shape_);
  const std::span<const double> values = slab.values();
  const Index run = run_length(all, slab.box());
  std::vector<Value> buffer(file_ ? std::min(run, longest_written_run) : 0);
  for (Index first = 0, count = 0; first < std::ssize(values); first += count) {
    count = std::min(run - first % run, longest_written_run);
    const Index position = position_in(all, slab.box(), first);
    copy_unmarked(values.subspan(first, count), memory_ ? memory_->data<Value>() + position : buffer.data());
    if (file_) file_->write(position * value_size_, std::as_bytes(std::span(buffer).first(count)));
  }
}

void SampleStore::write(const results::FieldSlab& slab) {
  value_size_ == bytes_of<float> ? write_runs<float>(slab) : write_runs<double>(slab);
}

std::unique_ptr<SampleReader> SampleStore::open() const { return std::make_unique<Reader>(*this); }

}  // namespace eofkit::analysis
