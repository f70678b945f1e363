#include "io/formats/formats.hpp"

#include <array>

#include "core/text.hpp"
#include "core/url.hpp"
#include "io/memory_file.hpp"

namespace eofkit::io {

extern const Format classic_format, hdf5_format, zarr_format;
extern const Format zipped_format, references_format;
constexpr std::array formats = {&classic_format, &hdf5_format,       &zarr_format,
                                &zipped_format,  &references_format, &grib_format};

namespace {

bool has_suffix_of(const Format& format, std::string_view path) {
  if (format.is_folder && path.ends_with('/')) path.remove_suffix(1);
  return std::ranges::any_of(split(format.suffixes),
                             [&](const std::string& one) { return path.ends_with(one); });
}

}  // namespace

const Format* format_of(const ByteSource& bytes) {
  const bool is_folder = bytes.is_folder();
  for (const Format* format : formats) {
    if (format->is_folder == is_folder && format->matches(bytes)) return format;
  }
  return nullptr;
}

const Format* format_of(const std::string& path) { return format_of(*open_bytes(path)); }

const Format* format_by_name(const std::string& path) {
  const auto* found = std::ranges::find_if(
      formats, [&](const Format* format) { return has_suffix_of(*format, lower(path)); });
  return found == formats.end() ? nullptr : *found;
}

const Format& output_format(std::string_view path) {
  for (const Format* format : formats) {
    if (format->create != nullptr && has_suffix_of(*format, path)) return *format;
  }
  return hdf5_format;
}

bool exists(const std::string& path) { return Mount::find(path) || open_bytes(path)->has(""); }

std::shared_ptr<const File> open_file(const std::shared_ptr<const ByteSource>& bytes) {
  if (const Format* format = format_of(*bytes)) return format->open(bytes);
  if (bytes->is_folder()) return zarr_format.open(bytes);  // It says what the folder lacks.
  if (bytes->size() == 0) throw input_error("the file is empty. {}", replace_the_file);
  if (is_url(bytes->name()) && trim(bytes->text_at(0, 64)).starts_with('<'))
    throw input_error(
        "the server sends a web page, and no data. Use the link that downloads the file, with any "
        "signature.");
  throw input_error(
      "this is not a NetCDF, HDF5 or GRIB file. Check the name, and unpack it if it is an archive.");
}

std::shared_ptr<const File> open_file(const std::string& path) {
  const std::shared_ptr<const File> mounted = Mount::find(path);
  return mounted ? mounted : open_file(open_bytes(path));
}

}  // namespace eofkit::io
