#include "io/formats/netcdf/classic_file.hpp"

#include <array>

#include "core/text.hpp"
#include "io/formats/formats.hpp"
#include "io/limits.hpp"

namespace eofkit::io {
namespace {

constexpr Index dimension_tag = 10;
constexpr Index variable_tag = 11;
constexpr Index attribute_tag = 12;

[[noreturn]] void damaged(const char* what) {
  throw input_error("the NetCDF header is truncated or damaged ({}). {}", what, replace_the_file);
}

/// Reads the header's big-endian fields in order. No count is trusted beyond the size of the file.
class HeaderCursor {
 public:
  explicit HeaderCursor(const ByteSource& file) : file_(file), file_size_(file.size()) {
    version_ = static_cast<int>(take(4)[3]);
  }

  [[nodiscard]] Index position() const { return position_; }

  Index tag() { return integer(4); }
  Index count() { return integer(version_ == 5 ? 8 : 4); }
  /// Empty for a file that was written as a stream, which has all bits of the count set.
  std::optional<Index> record_count() {
    const Index width = version_ == 5 ? 8 : 4;
    const std::byte* bytes = take(width);
    if (std::count(bytes, bytes + width, std::byte{0xff}) == width) return std::nullopt;
    position_ -= width;
    return count();
  }
  Index offset() { return integer(version_ == 1 ? 4 : 8); }

  std::string name() {
    const Index length = count();
    check_size(real(length), longest_name, "a name");
    return text(length);
  }

  /// The number of items in a list that is either absent or starts with `expected`.
  Index list(Index expected, Index limit, const char* noun) {
    const Index found = tag();
    const Index items = count();
    if (found != expected && (found != 0 || items != 0)) damaged("a list has the wrong tag");
    check_count(items, limit, noun);
    return items;
  }

  ValueType type() {
    using enum ValueType;
    constexpr std::array types = {int8,  character, int16,  int32, float32, float64,
                                  uint8, uint16,    uint32, int64, uint64};
    const Index code = tag();
    if (code < 1 || code > std::ssize(types)) damaged("an unknown type");
    return types.at(code - 1);
  }

  Attributes attributes() {
    Attributes result;
    for (Index remaining = list(attribute_tag, most_attributes, "attribute"); remaining > 0; --remaining) {
      Attribute attribute{.name = name(), .type = type()};
      const Index items = count();
      check_size(real(items) * real(size_of(attribute.type)), largest_attribute, "an attribute");
      if (attribute.type == ValueType::character) {
        attribute.text = text(items);
        attribute.text.erase(attribute.text.find_last_not_of('\0') + 1);
      } else {
        const std::byte* bytes = take(items * size_of(attribute.type));
        attribute.numbers.resize(items);
        load({attribute.type, true}, bytes, std::span(attribute.numbers));
      }
      result.set(std::move(attribute));
    }
    return result;
  }

 private:
  Index integer(Index width) {
    const std::byte* bytes = take(width);
    std::uint64_t value = 0;
    for (Index i = 0; i < width; ++i) value = value << 8U | std::to_integer<std::uint64_t>(bytes[i]);
    if (!std::in_range<Index>(value)) damaged("a negative size");
    return static_cast<Index>(value);
  }

  std::string text(Index length) {
    return {reinterpret_cast<const char*>(take(length)), static_cast<std::size_t>(length)};
  }

  /// The next `length` bytes, valid until the next call. Skips the padding to a multiple of four.
  const std::byte* take(Index length) {
    if (length > file_size_ - position_) damaged("it runs past the end of the file");
    check_size(real(position_ + length), largest_metadata, "the metadata");
    const Index loaded = std::ssize(bytes_);
    if (position_ + length > loaded) {
      bytes_.resize(std::min(file_size_, 2 * (position_ + length) + 8 * kibibyte));
      file_.fill(loaded, std::span(bytes_).subspan(loaded));
    }
    return bytes_.data() + std::exchange(position_, position_ + round_up(length, 4));
  }

  const ByteSource& file_;
  Index file_size_;
  std::vector<std::byte> bytes_;
  Index position_ = 0;
  int version_ = 1;
};

/// Each record holds one slice of every record variable, padded to four bytes unless there is only one.
/// Returns the size of a record.
Index interleave_records(const std::vector<FlatLayout*>& record_variables) {
  Index stride = 0;
  for (const FlatLayout* layout : record_variables) {
    const Index slice = volume(with(without(layout->shape, 0), 0, layout->stored.size()));
    if (slice > (Index{1} << 60) - stride) damaged("a record is impossibly large");
    if (record_variables.size() == 1) return slice;
    stride += round_up(slice, 4);
  }
  for (FlatLayout* layout : record_variables) layout->record_stride = stride;
  return stride;
}

/// Each range holds the bytes of a variable, or of its slice in the first record.
void check_apart(std::vector<Range> fixed, std::vector<Range> slices, Index record_size) {
  std::ranges::sort(slices, {}, &Range::begin);
  if (!slices.empty()) {
    fixed.push_back({slices[0].begin, std::numeric_limits<Index>::max()});
    slices.push_back({slices[0].begin + record_size, std::numeric_limits<Index>::max()});
  }
  std::ranges::sort(fixed, {}, &Range::begin);
  for (const std::vector<Range>& ranges : {fixed, slices}) {
    if (std::ranges::adjacent_find(ranges, [](Range a, Range b) { return a.end > b.begin; }) != ranges.end())
      damaged("two variables overlap");
  }
}

bool is_classic(const ByteSource& bytes) {
  return is_one_of(bytes.text_at(0, 4), {"CDF\x01", "CDF\x02", "CDF\x05"});
}

}  // namespace

ClassicFile::ClassicFile(std::shared_ptr<const ByteSource> bytes) : bytes_(std::move(bytes)) {
  HeaderCursor header(*bytes_);
  const std::optional<Index> records = header.record_count();
  std::vector<Dimension>& dimensions = schema_.dimensions;  // The record dimension has the length 0.
  for (Index remaining = header.list(dimension_tag, most_variables, "dimension"); remaining > 0;
       --remaining) {
    dimensions.push_back({header.name(), header.count()});
    if (dimensions.back().name.empty()) damaged("a dimension has no name");
  }
  schema_.attributes = header.attributes();

  std::vector<std::size_t> with_records;
  std::vector<Range> fixed;
  std::vector<Range> slices;
  for (Index remaining = header.list(variable_tag, most_variables, "variable"); remaining > 0; --remaining) {
    Variable variable{.name = header.name()};
    const Index rank = header.count();
    about(variable.name, [&] { check_count(rank, most_dimensions, "dimension"); });
    for (Index axis = 0; axis < rank; ++axis) {
      const Index id = header.count();
      if (id >= std::ssize(dimensions) || (dimensions[id].length == 0 && axis > 0))
        damaged("a wrong dimension");
      if (dimensions[id].length == 0) with_records.push_back(layouts_.size());
      variable.dimensions.push_back(dimensions[id].name);
      variable.shape.push_back(dimensions[id].length == 0 ? records.value_or(0) : dimensions[id].length);
    }
    variable.attributes = header.attributes();
    variable.type = header.type();
    check_limits(variable);
    const Index declared_size = header.count();
    FlatLayout layout{.stored = {variable.type, true}, .shape = variable.shape, .offset = header.offset()};
    const bool has_records = !with_records.empty() && with_records.back() == layouts_.size();
    const Index size =
        volume(with(has_records ? without(variable.shape, 0) : variable.shape, 0, layout.stored.size()));
    // The size is redundant, and so the header's only guard against a damaged dimension or type.
    if (size < 0xfffffffc && declared_size != size && declared_size != round_up(size, 4)) {
      damaged("a variable's size does not match its shape");
    }
    if (layout.offset > (Index{1} << 60)) damaged("a variable starts impossibly far in");
    (has_records ? slices : fixed).push_back({layout.offset, layout.offset + size});
    layouts_.push_back(std::move(layout));
    schema_.variables.push_back(std::move(variable));
  }
  std::vector<FlatLayout*> record_variables;
  for (const std::size_t i : with_records) record_variables.push_back(&layouts_[i]);
  const Index record_size = interleave_records(record_variables);
  check_apart(fixed, slices, record_size);
  if (!records && !slices.empty()) {
    // The last record may lack its padding. One that is cut shorter counts, and so shows as truncation.
    const Index filled = bytes_->size() - std::ranges::min(slices, {}, &Range::begin).begin;
    for (const std::size_t i : with_records)
      schema_.variables[i].shape[0] = layouts_[i].shape[0] =
          std::max<Index>(0, ceil_div(filled - (record_size < 4 ? 0 : 3), record_size));
  }

  Index needed = 0;
  for (const FlatLayout& layout : layouts_) {
    if (layout.offset < header.position()) damaged("a variable starts inside it");
    needed = std::max(needed, layout.end());
  }
  if (needed > bytes_->size()) {
    throw input_error("the file is truncated: it has {} bytes, but its header describes {}. {}",
                      bytes_->size(), needed, replace_the_file);
  }
}

extern const Format classic_format = {"classic NetCDF", ".nc .cdf", false, is_classic, open_as<ClassicFile>};

}  // namespace eofkit::io
