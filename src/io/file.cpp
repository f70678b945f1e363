#include "io/file.hpp"

#include <array>
#include <filesystem>
#include <string_view>

#include "io/bytes/folder_store.hpp"
#include "io/bytes/posix_file.hpp"
#include "io/formats/hdf5/file.hpp"
#include "io/formats/netcdf/classic_file.hpp"
#include "io/formats/zarr/file.hpp"
#include "io/loan.hpp"

namespace eofkit::io {
namespace {

namespace fs = std::filesystem;

bool has_signature(const PosixFile& file, Index offset, std::string_view signature) {
  std::string found(signature.size(), '\0');
  if (offset + std::ssize(found) > file.size()) return false;
  file.read(offset, std::as_writable_bytes(std::span(found)));
  return found == signature;
}

/// A bulletin's heading may come before the first message, whose eighth byte is its edition.
bool is_grib(const PosixFile& file) {
  std::string start(std::min(file.size(), 64 * kibibyte), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  for (auto at = start.find("GRIB"); at != std::string::npos; at = start.find("GRIB", at + 1)) {
    if (at == 0 || (at + 7 < start.size() && (start[at + 7] == 1 || start[at + 7] == 2))) return true;
  }
  return false;
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

bool is_zarr_store(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(zarr::root_keys,
                             [&](const char* key) { return fs::exists(folder / key, unreadable); });
}

}  // namespace

std::optional<Format> detect_format(const std::string& path) {
  if (is_folder(path)) return is_zarr_store(path) ? std::optional(Format::zarr) : std::nullopt;
  const PosixFile file(path);
  for (const char* signature : {"CDF\x01", "CDF\x02", "CDF\x05"}) {
    if (has_signature(file, 0, signature)) return Format::classic;
  }
  // HDF5 may follow a user block of 512 bytes times a power of two.
  for (Index offset = 0; offset < file.size(); offset = std::max<Index>(512, 2 * offset)) {
    if (has_signature(file, offset, "\x89HDF\r\n\x1a\n")) return Format::hdf5;
  }
  return std::nullopt;
}

void refuse_grib(const std::string& path) {
  if (!is_grib(PosixFile(path))) return;
  throw input_error("this is a GRIB file. Convert it first: cdo -f nc4 copy {} {}", shell_word(path),
                    shell_word(path + ".nc"));
}

std::unique_ptr<File> open_file(const std::string& path) {
  const auto format = detect_format(path);
  if (format == Format::classic) return std::make_unique<ClassicFile>(path);
  if (format == Format::hdf5) return with_loans(path, std::make_unique<Hdf5File>(path));
  if (is_folder(path)) return std::make_unique<ZarrFile>(std::make_shared<FolderStore>(path));
  if (PosixFile(path).size() == 0) throw input_error("the file is empty. {}", replace_the_file);
  refuse_grib(path);
  throw input_error(
      "this is neither a NetCDF nor an HDF5 file. Check the name, and unpack it if it is an archive.");
}

bool lies_inside(const std::string& path, const std::string& input) {
  if (path.empty() || !is_folder(input)) return false;
  std::error_code absent;
  for (fs::path at = fs::weakly_canonical(fs::absolute(path), absent); at.has_relative_path();) {
    at = at.parent_path();
    if (fs::equivalent(at, input, absent)) return true;
  }
  return false;
}

}  // namespace eofkit::io
