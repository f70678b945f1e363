// Samples that are read from their files each time, where one can be read without its neighbours.
#pragma once

#include "analysis/samples/point_fits.hpp"
#include "analysis/samples/sample_source.hpp"
#include "results/fields/field_array.hpp"

namespace eofkit::analysis {

class FileSamples final : public SampleSource {
 public:
  /// Whether its values are as they are stored, in files on this machine that need nothing of the run.
  [[nodiscard]] static bool can_read(const load::ColumnSource& source);

  /// It copies the field, and opens no file. A reader keeps up to `most_open` of them so.
  FileSamples(dataset::Field field, const results::FieldArray& array, Index most_open);
  FileSamples(const FileSamples&) = delete;
  FileSamples& operator=(const FileSamples&) = delete;
  ~FileSamples() override = default;

  /// Whether a sample shares no chunk, or without chunks no page, with another.
  [[nodiscard]] bool has_samples_apart() const { return cropping_.grain_steps() == 1; }
  /// What each thread of a reader holds.
  [[nodiscard]] double thread_bytes() const;
  /// Before any reader is opened. Without them, samples are as they are stored.
  void prepare_with(PointFits fits);

  [[nodiscard]] std::unique_ptr<SampleReader> open() const override;

 private:
  template <class Value>
  class Reader;

  [[nodiscard]] std::uint64_t chunks_stamp(const dataset::SourceFile& file) const;

  dataset::Field field_;
  dataset::SelectedVariable selected_;
  load::ColumnSource source_;
  plan::Cropping cropping_;
  Cuts blocks_;
  Index most_open_;
  std::vector<Index> sample_of_entry_;
  std::vector<Index> column_of_sample_;
  std::optional<PointFits> fits_;
  std::vector<std::uint64_t> stamps_;  ///< Of each file, and of its chunks if it is a store.
  std::vector<std::uint64_t> chunks_stamps_;
};

}  // namespace eofkit::analysis
