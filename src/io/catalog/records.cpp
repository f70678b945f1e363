// The members of each record, in their stored order. A change here is a new version of the catalog.

#include "io/catalog/records.hpp"

#include "io/catalog/packing.hpp"
#include "io/limits.hpp"

namespace eofkit::io::catalog {

// Found through the namespace of the archive.
void transfer(auto& archive, Range& range) { archive(range.begin, range.end); }
void transfer(auto& archive, Filter& filter) { archive(filter.codec, filter.width); }
void transfer(auto& archive, Dimension& dimension) { archive(dimension.name, dimension.length); }
void transfer(auto& archive, Piece& piece) { archive(piece.variable, piece.block); }
void transfer(auto& archive, OwnAttribute& own) { archive(own.variable, own.attribute); }
void transfer(auto& archive, OwnValues& own) { archive(own.variable, own.values); }

void transfer(auto& archive, Attribute& attribute) {
  archive(attribute.name, attribute.type, attribute.text, attribute.numbers);
  check_intact(attribute.type <= ValueType::other);
}

void transfer(Packer& archive, Attributes& attributes) {
  archive(std::vector<Attribute>(attributes.begin(), attributes.end()));
}

void transfer(Unpacker& archive, Attributes& attributes) {
  std::vector<Attribute> items;
  archive(items);
  check_count(std::ssize(items), most_attributes, "attribute");
  for (Attribute& item : items) attributes.set(std::move(item));
}

void transfer(auto& archive, Variable& variable) {
  archive(variable.name, variable.type, variable.dimensions, variable.shape, variable.attributes,
          variable.chunks, variable.filtered, variable.is_virtual, variable.is_in_store);
}

void transfer(auto& archive, Form& form) {
  archive(form.format, form.schema.variables, form.schema.attributes, form.schema.dimensions);
}

void transfer(auto& archive, Reading& reading) {
  archive(reading.box, reading.values, reading.absent_chunks, reading.absent_zeros);
}

void transfer(auto& archive, Entry& entry) {
  archive(entry.name, entry.stamp, entry.form, entry.common, entry.attributes, entry.times, entry.labels,
          entry.placements, entry.is_leading, entry.grid, entry.global_attributes);
}

/// The shape is the variable's. A place is kept as its distance from the end of the one before, and its size.
void transfer(auto& archive, Placement& placement) {
  archive(placement.stored.type, placement.stored.big_endian, placement.stored.is_half, placement.offset,
          placement.record_stride, placement.chunk, placement.filters, placement.places, placement.keys,
          placement.fill);
}

namespace {

constexpr Range possible_offsets = {0, Index{1} << 60};

template <class Record>
Record unpacked(std::string_view bytes) {
  Record record{};
  Unpacker unpacker(bytes);
  unpacker(record);
  return record;
}

bool are_at_least(const Shape& sizes, Index least) {
  return std::ranges::all_of(sizes, [&](Index size) { return size >= least && size <= largest_variable; });
}

void check_chunks(const Placement& placement) {
  check_intact(placement.chunk.size() == placement.shape.size() && are_at_least(placement.chunk, 1) &&
               std::ssize(placement.filters) <= most_filters);
  check_intact(nominal_size(placement.chunk, placement.stored.size()) <= real(largest_variable));
  check_intact(BlockGrid(placement.shape, placement.chunk).count() == std::ssize(placement.places) &&
               (placement.keys.empty() || placement.keys.size() == placement.places.size()));
  for (const Filter filter : placement.filters)
    check_intact(filter.codec <= Codec::crc32c && filter.width >= 0);
}

}  // namespace

std::string bytes_of_record(const Form& form) { return packed(form); }
std::string bytes_of_record(const Reading& reading) { return packed(reading); }
std::string bytes_of_record(const Entry& entry) { return packed(entry); }

std::string bytes_of_record(std::span<const std::optional<Placement>> placements) {
  std::vector<std::string> records;
  for (std::optional<Placement> placement : placements) {
    Index end = 0;
    for (Range& place : placement ? placement->places : std::span<Range>())
      place = {place.begin - std::exchange(end, place.end), place.size()};
    records.push_back(packed(placement));
  }
  return packed(records);
}

Form form_from(std::string_view bytes) {
  auto form = unpacked<Form>(bytes);
  check_count(std::ssize(form.schema.variables), most_variables, "variable");
  for (const Variable& variable : form.schema.variables) {
    check_intact(variable.type <= ValueType::other && variable.dimensions.size() == variable.shape.size() &&
                 (variable.chunks.empty() || variable.chunks.size() == variable.shape.size()) &&
                 are_at_least(variable.shape, 0) && are_at_least(variable.chunks, 1));
    check_limits(variable);
  }
  return form;
}

Reading reading_from(std::string_view bytes) {
  auto reading = unpacked<Reading>(bytes);
  for (const Range range : reading.box) check_intact(range.begin >= 0 && range.end >= range.begin);
  const Range possible = {0, largest_variable};
  check_intact(volume(reading.box) == std::ssize(reading.values) &&
               possible.contains(reading.absent_chunks) && possible.contains(reading.absent_zeros));
  return reading;
}

Entry entry_from(std::string_view bytes) { return unpacked<Entry>(bytes); }
std::string_view name_from(std::string_view bytes) { return unpacked<std::string_view>(bytes); }

Index form_number_from(std::string_view bytes) {
  std::string_view name;
  std::string_view stamp;
  Index form = 0;
  Unpacker unpacker(bytes);
  unpacker(name, stamp, form);
  return form;
}

std::vector<std::string_view> placements_in(std::string_view block) {
  return unpacked<std::vector<std::string_view>>(block);
}

std::optional<Placement> placement_from(std::string_view bytes, const Variable& variable) {
  auto placement = unpacked<std::optional<Placement>>(bytes);
  if (!placement) return std::nullopt;
  placement->shape = variable.shape;
  check_intact(placement->stored.type < ValueType::other &&
               (!placement->stored.is_half || placement->stored.type == ValueType::float32));
  if (placement->offset) {
    check_intact(possible_offsets.contains(*placement->offset) &&
                 possible_offsets.contains(placement->record_stride) &&
                 (placement->record_stride == 0 || variable.rank() > 0));
    return placement;
  }
  check_chunks(*placement);
  Index end = 0;
  for (Range& place : placement->places) {
    check_intact(place.begin >= -end && place.begin < possible_offsets.end - end &&
                 possible_offsets.contains(place.end));
    place = {end + place.begin, end + place.begin + place.end};
    end = place.end;
  }
  return placement;
}

}  // namespace eofkit::io::catalog
