#include "dataset/saved/survey.hpp"

#include <set>

#include "core/text.hpp"
#include "dataset/catalog/grid_signature.hpp"
#include "dataset/pivot/table_names.hpp"
#include "dataset/time/file_times.hpp"
#include "io/formats/formats.hpp"
#include "io/memory_file.hpp"
#include "io/store_version.hpp"

namespace eofkit::dataset {
namespace {

using io::catalog::Piece;
using io::catalog::Reading;

// In values. What is not kept is read from the file when it is needed.
constexpr Index longest_label = 4096;
constexpr Index largest_grid_variable = 2 * mebibyte;
constexpr Index largest_grid = 16 * mebibyte;

/// The global attributes that can change how `present` and `read_times` take a file. Only a leading file
/// keeps the others.
bool steers_opening(const Attribute& attribute) {
  return is_one_of(attribute.name, {"featureType", "calendar", "config_calendar_type", "source_id",
                                    "variant_label", io::store_version_attribute});
}

/// Attributes that often differ from file to file, and on which only the decoding of values depends.
bool may_differ(const Attribute& attribute, bool is_of_times) {
  if (attribute.name == "units")
    return is_of_times && cf::TimeUnits::parse(attribute.text, cf::Calendar::standard).has_value();
  return is_one_of(attribute.name, {"scale_factor", "add_offset", "actual_range", "valid_range", "valid_min",
                                    "valid_max", "history", "begin_date", "begin_time"});
}

struct Noted {
  Index variable = 0;
  Reading reading;
  bool is_of_times = true;  ///< Whether only `read_times` asked for it.
};

/// Passes reads on to a file, and notes them. Each is made once.
class Recorder final : public io::File {
 public:
  explicit Recorder(std::shared_ptr<const io::File> file)
      : file_(std::move(file)), schema_(file_->schema()) {}

  [[nodiscard]] Schema schema() const override { return schema_; }

  [[nodiscard]] std::unique_ptr<io::Array> open(const std::string& variable) const override {
    struct NotingArray final : io::Array {
      void read(const Box& box, io::Destination values, io::Workspace& workspace) const override {
        const Reading& reading = recorder->note(variable, box);
        std::visit([&](auto own) { take_all(reading.values, own); }, values);
        workspace.counts += {.absent_chunks = reading.absent_chunks, .absent_zeros = reading.absent_zeros};
      }
      const Recorder* recorder = nullptr;
      Index variable = 0;
    };
    auto array = std::make_unique<NotingArray>();
    array->recorder = this;
    array->variable = io::position_of(variable, schema_);
    return array;
  }

  [[nodiscard]] Reading read(Index variable, const Box& box) const {
    Reading reading{box, std::vector<double>(volume(box))};
    io::Workspace workspace;
    file_->open(schema_.variables[variable].name)->read(box, std::span(reading.values), workspace);
    reading.absent_chunks = workspace.counts.absent_chunks;
    reading.absent_zeros = workspace.counts.absent_zeros;
    return reading;
  }

  bool is_reading_times = false;
  mutable std::vector<Noted> noted;

 private:
  const Reading& note(Index variable, const Box& box) const {
    const auto is_same = [&](const Noted& one) { return one.variable == variable && one.reading.box == box; };
    auto found = std::ranges::find_if(noted, is_same);
    if (found == noted.end()) {
      Reading reading = read(variable, box);
      found = noted.insert(found, {variable, std::move(reading)});
    }
    found->is_of_times = found->is_of_times && is_reading_times;
    return found->reading;
  }

  std::shared_ptr<const io::File> file_;
  Schema schema_;
};

/// Runs work on one variable. A fault there is left for a run that needs the variable, and meets it again.
void try_variable(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
  }
}

/// Does what a scan does, for one field of each layout.
void open_each_field(const std::string& name, const Schema& schema,
                     const std::shared_ptr<Recorder>& recorder) {
  const io::Mount mount(name, recorder);
  std::set<std::vector<std::string>> layouts;
  for (const Variable* field : cf::candidate_fields(schema)) {
    if (!layouts.insert(with(field->dimensions, 0, field->attributes.text("coordinates"))).second) continue;
    try_variable([&] {
      recorder->is_reading_times = false;
      View view(name);
      check_grid_stays(view, field->name);
      const FieldView file = present(std::move(view), field->name, {});
      const GridSignature signature(file);
      recorder->is_reading_times = true;
      (void)read_times(file, name);
    });
  }
}

class Surveyor {
 public:
  Surveyor(const std::string& name, io::catalog::Draft& draft)
      : draft_(draft),
        bytes_(io::open_bytes(name)),
        file_(io::open_file(bytes_)),
        recorder_(std::make_shared<Recorder>(file_)),
        schema_(recorder_->schema()),
        is_kept_(schema_.variables.size()) {
    entry_.name = name;
  }

  Index run(const std::string& stamp, bool is_leading) && {
    entry_.stamp = stamp;
    entry_.is_leading = is_leading;
    open_each_field(entry_.name, schema_, recorder_);
    keep_noted();
    keep_labels();
    if (is_leading) keep_grid();
    keep_placements();
    keep_header();
    draft_.add(entry_);
    return times_in(entry_);
  }

 private:
  [[nodiscard]] Index variable_count() const { return std::ssize(schema_.variables); }

  void keep(Index variable, const Reading& reading, std::vector<Piece>& pieces) {
    pieces.push_back({variable, draft_.add_block(bytes_of_record(reading))});
    if (reading.box == whole(schema_.variables[variable].shape)) is_kept_[variable] = true;
  }

  void keep_noted() {
    for (auto& [variable, reading, is_of_times] : std::exchange(recorder_->noted, {})) {
      if (is_of_times && reading.box == whole(schema_.variables[variable].shape) &&
          reading.absent_chunks == 0) {
        entry_.times.push_back({variable, std::move(reading.values)});
        is_kept_[variable] = true;
      } else {
        keep(variable, reading, entry_.common);
      }
    }
  }

  /// Members, leads and other choices of the sample axis need these.
  void keep_labels() {
    for (Index i = 0; i < variable_count(); ++i) {
      const Variable& variable = schema_.variables[i];
      const bool is_label = variable.rank() == 0 || schema_.coordinate(variable.name) != nullptr ||
                            base_name(variable.name) == "valid_time";
      if (is_label && !is_kept_[i] && is_numeric(variable.type) && volume(variable.shape) <= longest_label)
        try_variable([&] { keep(i, recorder_->read(i, whole(variable.shape)), entry_.labels); });
    }
  }

  void keep_grid() {
    const std::vector<const Variable*> fields = cf::candidate_fields(schema_);
    Index room = largest_grid;
    for (Index i = 0; i < variable_count(); ++i) {
      const Variable& variable = schema_.variables[i];
      Box box = whole(variable.shape);
      // WRF repeats its grid at every step.
      const bool is_repeated = variable.rank() > 1 && variable.shape[0] > 0 &&
                               (cf::is_geographic(variable) || variable.name.starts_with("MAPFAC") ||
                                is_one_of(variable.name, {"MUB", "DNW", "ZNU"})) &&
                               cf::is_time(schema_, variable, 0);
      if (is_repeated) box[0] = {0, 1};
      const bool is_data = std::ranges::count(fields, &variable) > 0 || cf::has_time(schema_, variable);
      if (is_kept_[i] || (is_data && !is_repeated) || variable.type == ValueType::other ||
          volume(box) > std::min(room, largest_grid_variable))
        continue;
      room -= volume(box);
      try_variable([&] { keep(i, recorder_->read(i, box), entry_.grid); });
    }
  }

  void keep_placements() {
    std::vector<std::optional<io::Placement>> placements(schema_.variables.size());
    // The places in an archive or in references are not those of a file that can be opened by its key.
    const bool is_folder = bytes_->is_folder();
    for (Index i = 0; i < variable_count(); ++i) {
      const Variable& variable = schema_.variables[i];
      const bool is_small = is_kept_[i] && volume(variable.shape) <= longest_label;
      if (is_small || variable.type == ValueType::other || variable.is_in_store != is_folder) continue;
      try_variable([&] {
        const std::unique_ptr<io::Array> array = file_->open(variable.name);
        if (const auto* placed = dynamic_cast<const io::Placed*>(array.get()))
          placements[i] = placed->placement();
      });
      if (placements[i] && placements[i]->shape != variable.shape) placements[i].reset();
    }
    entry_.placements = draft_.add_block(io::catalog::bytes_of_record(placements));
  }

  void keep_header() {
    for (const Attribute& attribute : std::exchange(schema_.attributes, {})) {
      if (steers_opening(attribute)) schema_.attributes.set(attribute);
      if (entry_.is_leading) entry_.global_attributes.push_back({.attribute = attribute});
    }
    for (Index i = 0; i < variable_count(); ++i) {
      if (std::ranges::count(entry_.common, i, &Piece::variable) > 0) continue;
      const bool is_of_times = std::ranges::count(entry_.times, i, &io::catalog::OwnValues::variable) > 0;
      Attributes& attributes = schema_.variables[i].attributes;
      for (const Attribute& attribute : Attributes(attributes)) {
        if (!may_differ(attribute, is_of_times)) continue;
        entry_.attributes.push_back({i, attribute});
        attributes.set(attribute.name, "");
      }
    }
    io::catalog::Form form{.format = std::string(io::format_of(*bytes_)->name)};
    form.schema = std::move(schema_);
    entry_.form = draft_.add_block(bytes_of_record(form));
  }

  io::catalog::Draft& draft_;
  std::shared_ptr<const io::ByteSource> bytes_;
  std::shared_ptr<const io::File> file_;
  std::shared_ptr<Recorder> recorder_;
  Schema schema_;
  std::vector<bool> is_kept_;  ///< Whether the entry has all of a variable's values.
  io::catalog::Entry entry_;
};

}  // namespace

Index survey_file(const std::string& name, const std::string& stamp, bool is_leading,
                  io::catalog::Draft& draft) {
  if (std::vector names = {name}; !about(name, [&] { return take_tables(names); }).empty())
    throw input_error("{}: a table needs no catalog, and cannot be in one. Name it as an input itself.",
                      name);
  return about(name, [&] { return Surveyor(name, draft).run(stamp, is_leading); });
}

Index times_in(const io::catalog::Entry& entry) {
  Index most = 0;
  for (const io::catalog::OwnValues& own : entry.times) most = std::max(most, std::ssize(own.values));
  return most;
}

}  // namespace eofkit::dataset
