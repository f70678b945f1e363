#include <cmath>

#include "core/url.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/zarr/schema.hpp"
#include "io/formats/zarr/text.hpp"
#include "io/formats/zarr/writer.hpp"
#include "io/text_array.hpp"

namespace eofkit::io {
namespace {

using Kind = zarr::DataType::Kind;

bool is_same(const Variable& a, const Variable& b) {
  const auto same_number = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  const auto same_attribute = [&](const Attribute& x, const Attribute& y) {
    return x.name == y.name && x.text == y.text && std::ranges::equal(x.numbers, y.numbers, same_number);
  };
  return a.type == b.type && a.shape == b.shape && a.dimensions == b.dimensions && a.chunks == b.chunks &&
         std::ranges::equal(a.attributes, b.attributes, same_attribute);
}

/// What an absent chunk holds. xarray gives packed integers the fill value 0, which for signed ones stands
/// for `add_offset`, in the middle of the range: no chunk is that throughout.
double value_of_absent(const Variable& variable, double fill) {
  const std::vector<double> offset = variable.attributes.numbers("add_offset");
  const bool is_centred = (variable.type == ValueType::int16 || variable.type == ValueType::int32) &&
                          offset.size() == 1 && offset[0] != 0;
  for (const char* name : {"_FillValue", "missing_value"}) {
    const std::vector<double> markers = variable.attributes.numbers(name);
    if (fill == 0 && is_centred && !markers.empty()) return markers[0];
  }
  return fill;
}

bool is_zarr(const ByteSource& store) {
  return store.has("zarr.json") || store.has(".zgroup") || store.has(".zarray") || store.has(".zmetadata");
}

/// A Zarr store of version 2 or 3. The schema comes from the consolidated metadata if there is any. Opening
/// an array reads its own metadata, and fails if the two differ or the array uses what eofkit does not read.
class ZarrFile final : public File {
 public:
  explicit ZarrFile(std::shared_ptr<const ByteSource> store)
      : store_(std::move(store)), hierarchy_(*store_) {}

  [[nodiscard]] Schema schema() const override;
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& name) const override;

 private:
  void present_text(const zarr::Node& array, Variable& variable) const;
  void expect_coordinates(const std::vector<zarr::Node>& arrays, const Schema& schema) const;

  std::shared_ptr<const ByteSource> store_;
  zarr::Hierarchy hierarchy_;
};

Schema ZarrFile::schema() const {
  const std::vector<zarr::Node> arrays = hierarchy_.arrays();
  Schema schema;
  if (!hierarchy_.root().is_array) schema.attributes = zarr::attributes_of(hierarchy_.root());
  for (const zarr::Node& array : arrays) schema.variables.push_back(zarr::describe(array));
  zarr::qualify_dimensions(schema.variables);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (schema.variables[i].type == ValueType::other) present_text(arrays[i], schema.variables[i]);
  }
  if (is_url(store_->name())) expect_coordinates(arrays, schema);
  return schema;
}

/// They are opened and read one by one, and each would wait for the server.
void ZarrFile::expect_coordinates(const std::vector<zarr::Node>& arrays, const Schema& schema) const {
  constexpr std::size_t most_arrays = 32;
  constexpr Index most_values = 16 * kibibyte;
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < arrays.size() && paths.size() < most_arrays; ++i) {
    const Variable& variable = schema.variables[i];
    const bool is_small = variable.rank() <= 2 && volume(variable.shape) <= most_values;
    if (arrays[i].path.empty() || (!is_small && arrays.size() > most_arrays)) continue;
    paths.push_back(arrays[i].path);
    if (!is_small || volume(variable.shape) == 0 || volume(variable.shape) > 8 * volume(variable.chunks))
      continue;
    try {
      zarr::Layout layout = zarr::layout_of(arrays[i]);
      const std::array all = {whole(layout.shape)};
      if (!layout.sharding) zarr::ChunkedArray(store_, std::move(layout)).expect(all);
    } catch (const Error&) {
      continue;  // `open` meets it again.
    }
  }
  hierarchy_.expect(paths);
}

void ZarrFile::present_text(const zarr::Node& array, Variable& variable) const {
  if (!zarr::has_few_strings(variable.shape, variable.chunks)) return;
  const zarr::DataType type = zarr::data_type_of(array);
  if (type.kind == Kind::bytes) return present_as_characters(variable, type.size, false);
  Index longest = 0;
  try {
    for (const std::string& string : zarr::read_strings(store_, array))
      longest = std::max(longest, std::ssize(string));
  } catch (const Error&) {
    // The fault is this array's alone, and `open` meets it again.
  }
  present_as_characters(variable, longest, !type.name.ends_with("bytes"));
}

std::unique_ptr<Array> ZarrFile::open(const std::string& name) const {
  const std::optional<zarr::Node> array =
      hierarchy_.root().is_array ? hierarchy_.root() : hierarchy_.read(name);
  if (!array || !array->is_array)
    throw input_error("the store lacks the array {}. Copy or download it again, with its hidden files.",
                      name);
  const Variable variable = zarr::describe(*array);
  if (const zarr::Node* copy = hierarchy_.consolidated(name);
      copy && !is_same(zarr::describe(*copy), variable)) {
    throw input_error(
        "the consolidated metadata differs from that of the array {}. Renew it with "
        "zarr.consolidate_metadata.",
        name);
  }
  return about("the array " + name, [&]() -> std::unique_ptr<Array> {
    if (variable.type == ValueType::other)
      return std::make_unique<TextArray>(variable.shape, zarr::read_strings(store_, *array));
    zarr::Layout layout = zarr::layout_of(*array);
    const double fill = layout.type.is_text()
                            ? static_cast<unsigned char>(zarr::fill_text(*array, layout.type)[0])
                            : zarr::fill_number(*array, layout.type);
    return std::make_unique<zarr::ChunkedArray>(store_, std::move(layout), value_of_absent(variable, fill));
  });
}

}  // namespace

extern const Format zarr_format = {"Zarr", ".zarr", true, is_zarr, open_as<ZarrFile>, create_zarr_chunks};

}  // namespace eofkit::io
