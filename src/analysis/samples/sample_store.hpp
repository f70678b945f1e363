// Samples that are prepared once and kept one after another, in memory or in scratch.
#pragma once

#include <optional>

#include "analysis/samples/sample_source.hpp"
#include "core/storage/page_buffer.hpp"
#include "core/storage/scratch_file.hpp"
#include "results/fields/field_array.hpp"

namespace eofkit::analysis {

class SampleStore final : public SampleSource {
 public:
  /// It is held in memory unless a `scratch` folder is given.
  SampleStore(const results::FieldArray& array, const std::string& scratch);

  /// Threads may write at once. The slab's array has its dimensions in the order of its shape.
  void write(const results::FieldSlab& slab);

  [[nodiscard]] std::unique_ptr<SampleReader> open() const override;

 private:
  class Reader;

  template <class Value>
  void write_runs(const results::FieldSlab& slab);

  Shape shape_;
  Index value_size_;
  std::optional<PageBuffer> memory_;
  std::optional<ScratchFile> file_;
};

}  // namespace eofkit::analysis
