#include "io/catalog/saved_file.hpp"

#include "io/bytes/stamp.hpp"
#include "io/catalog/packing.hpp"
#include "io/catalog/placed_array.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5/links.hpp"
#include "io/memory_file.hpp"

namespace eofkit::io::catalog {
namespace {

/// False if the reading does not hold the box.
bool replay(const Reading& reading, const Box& box, Destination values, Workspace& workspace) {
  if (reading.box.size() != box.size() || intersect(box, reading.box) != box) return false;
  if (volume(box) == 0) return true;
  const double* corner = &reading.values[position_in(reading.box, box, 0)];
  load_part({}, reinterpret_cast<const std::byte*>(corner), strides_of(shape_of(reading.box)), box, box,
            values);
  workspace.counts += {.absent_chunks = reading.absent_chunks, .absent_zeros = reading.absent_zeros};
  return true;
}

}  // namespace

class SavedFile::SavedArray final : public Array {
 public:
  SavedArray(std::shared_ptr<const SavedFile> file, const std::string& name)
      : file_(std::move(file)),
        entry_(file_->entry()),
        form_(file_->contents().form(entry_.form)),
        number_(position_of(name, form_->schema)) {
    for (OwnValues& own : entry_.times) {
      if (own.variable != number_) continue;
      check_intact(std::ssize(own.values) == volume(variable().shape));
      saved_.push_back({.reading = Reading{whole(variable().shape), std::move(own.values)}});
    }
    for (const std::vector<Piece>* pieces : {&entry_.common, &entry_.labels, &entry_.grid}) {
      for (const Piece piece : *pieces) {
        if (piece.variable == number_) saved_.push_back({piece.block, pieces == &entry_.common});
      }
    }
  }

  void read(const Box& box, Destination values, Workspace& workspace) const override {
    for (Saved& saved : saved_) {
      if (!replay(reading_of(saved), box, values, workspace)) continue;
      if (!saved.is_common) file_->has_own_reads_ = true;
      return;
    }
    file_->has_own_reads_ = true;
    with_file([&](const Array& array) { array.read(box, values, workspace); });
    // After the read, so that a server's answer to that can give the stamp.
    file_->touch();
  }

  void expect(std::span<const Box> boxes) const override {
    try {
      if (saved_.empty()) with_file([&](const Array& array) { array.expect(boxes); });
    } catch (const Error&) {
      // The read meets it again.
    }
  }

 private:
  struct Saved {
    Index block = 0;
    bool is_common = false;
    std::optional<Reading> reading;
  };

  [[nodiscard]] const Variable& variable() const { return form_->schema.variables[number_]; }

  const Reading& reading_of(Saved& saved) const {
    const std::scoped_lock lock(mutex_);
    return saved.reading ? *saved.reading
                         : saved.reading.emplace(reading_from(*file_->contents().block(saved.block)));
  }

  /// A change of the file explains any other fault.
  void with_file(const std::function<void(const Array&)>& use) const {
    try {
      std::unique_lock lock(mutex_);
      if (!array_) array_ = open_in_file();
      lock.unlock();
      use(*array_);
    } catch (const Error&) {
      file_->check_unchanged();
      throw;
    }
  }

  [[nodiscard]] std::unique_ptr<Array> open_in_file() const {
    const std::shared_ptr<const ByteSource> bytes = open_bytes(entry_.name);
    const std::shared_ptr<const std::string> block = file_->contents().block(entry_.placements);
    const std::vector<std::string_view> placements = placements_in(*block);
    check_intact(number_ < std::ssize(placements));
    if (std::optional<Placement> placement = placement_from(placements[number_], variable())) {
      if (auto array = open_placed(bytes, std::move(*placement))) return array;
    }
    file_->check_unchanged();
    if (variable().is_virtual) check_virtual_sources(entry_.name, variable().name);
    return open_file(bytes)->open(variable().name);
  }

  std::shared_ptr<const SavedFile> file_;
  Entry entry_;
  std::shared_ptr<const Form> form_;
  Index number_;
  mutable std::mutex mutex_;
  mutable std::vector<Saved> saved_;
  mutable std::unique_ptr<Array> array_;  ///< In the file, once that is needed.
};

std::shared_ptr<const SavedFile> SavedFile::find(const std::string& name) {
  return std::dynamic_pointer_cast<const SavedFile>(Mount::find(name));
}

Schema SavedFile::schema() const {
  Entry own = entry();
  if (is_grib()) return open_file(open_bytes(own.name))->schema();
  Schema schema = contents_->form(own.form)->schema;
  if (own.is_leading) schema.attributes = {};
  append(own.attributes, own.global_attributes);
  for (auto& [variable, attribute] : own.attributes) {
    check_intact(variable >= OwnAttribute::global && variable < std::ssize(schema.variables));
    (variable == OwnAttribute::global ? schema.attributes : schema.variables[variable].attributes)
        .set(std::move(attribute));
  }
  return schema;
}

std::unique_ptr<Array> SavedFile::open(const std::string& variable) const {
  if (is_grib()) return open_file(open_bytes(entry().name))->open(variable);
  return std::make_unique<SavedArray>(shared_from_this(), variable);
}

void SavedFile::touch() const {
  if (was_touched_) return;
  check_unchanged();
  was_touched_ = true;
}

void SavedFile::check_unchanged() const {
  const Entry own = entry();
  const std::string stamp = lasting_stamp_of(own.name);
  if (stamp == own.stamp) return;
  throw input_error("it {} since the catalog {} was written. Run `eofkit catalog` again.",
                    stamp.empty() ? "has gone" : "has changed", contents_->name());
}

}  // namespace eofkit::io::catalog
