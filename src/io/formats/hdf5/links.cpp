#include "io/formats/hdf5/links.hpp"

#include <array>
#include <climits>
#include <filesystem>

#include "core/text.hpp"
#include "core/url.hpp"
#include "io/formats/hdf5/driver.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io {
namespace {

namespace fs = std::filesystem;

struct VirtualSource {
  std::string file;
  std::string dataset;
};

/// Empty unless these are the creation properties of a virtual dataset.
std::vector<VirtualSource> virtual_sources(hid_t creation) {
  std::size_t count = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL) H5Pget_virtual_count(creation, &count);
  std::vector<VirtualSource> sources;
  for (std::size_t i = 0; i < count; ++i) {
    std::array<char, PATH_MAX + 1> file{};
    std::array<char, PATH_MAX + 1> dataset{};
    H5Pget_virtual_filename(creation, i, file.data(), PATH_MAX);
    H5Pget_virtual_dsetname(creation, i, dataset.data(), PATH_MAX);
    sources.push_back({file.data(), dataset.data()});
  }
  return sources;
}

void add_sources(hid_t dataset, std::set<std::string>& names) {
  const hdf5::Handle creation(H5Dget_create_plist(dataset));
  for (const VirtualSource& source : virtual_sources(creation.get())) names.insert(source.file);
  std::array<char, PATH_MAX + 1> name{};
  for (int i = 0; i < H5Pget_external_count(creation.get()); ++i) {
    if (H5Pget_external(creation.get(), i, PATH_MAX, name.data(), nullptr, nullptr) >= 0)
      names.insert(name.data());
  }
}

herr_t visit_link(hid_t file, const char* path, const H5L_info_t* link, void* found) {
  auto& names = *static_cast<std::set<std::string>*>(found);
  if (link->type == H5L_TYPE_EXTERNAL) {
    std::vector<char> value(link->u.val_size);
    const char* name = nullptr;
    if (H5Lget_val(file, path, value.data(), value.size(), H5P_DEFAULT) >= 0 &&
        H5Lunpack_elink_val(value.data(), value.size(), nullptr, &name, nullptr) >= 0)
      names.insert(name);
  } else if (link->type == H5L_TYPE_HARD) {
    const hdf5::Handle object(H5Oopen(file, path, H5P_DEFAULT));
    if (H5Iget_type(object.get()) == H5I_DATASET) add_sources(object.get(), names);
  }
  return 0;
}

/// Where HDF5 looks for a file that `path` names.
std::vector<fs::path> places_of(const fs::path& name, const fs::path& path) {
  return {path.parent_path() / name, path.parent_path() / name.filename(), name, name.filename()};
}

/// Not valid for what is absent, damaged or no HDF5 file.
hdf5::Handle open_if_sound(const fs::path& path) {
  try {
    return hdf5::open_over(open_bytes(path));
  } catch (const Error&) {
    return {};
  }
}

/// Damage is left for the reader to report.
void follow_links(const fs::path& path, std::set<std::string>& files) {
  std::set<std::string> names;
  if (const hdf5::Handle file = open_if_sound(path); file.valid())
    H5Lvisit(file.get(), H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &names);
  std::error_code absent;
  for (const std::string& name : names) {
    for (const fs::path& place : places_of(name, path)) {
      if (fs::is_regular_file(place, absent) && files.insert(fs::proximate(place, absent)).second)
        follow_links(place, files);
    }
  }
}

}  // namespace

std::set<std::string> files_linked_from(const std::string& path) {
  std::set<std::string> files;
  if (!is_url(path)) follow_links(path, files);
  return files;
}

void check_virtual_sources(const std::string& path, const std::string& variable) {
  if (is_url(path)) return;  // Opening the array refuses it.
  const auto lock = parallel::lock_libraries();
  const hdf5::Handle file = hdf5::open_over(open_bytes(path));
  const hdf5::Handle dataset = hdf5::own(H5Dopen2(file.get(), variable.c_str(), H5P_DEFAULT));
  const hdf5::Handle creation = hdf5::own(H5Dget_create_plist(dataset.get()));
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  for (const VirtualSource& mapping : virtual_sources(creation.get())) {
    const std::string& source = mapping.file;
    // A pattern ends where its files do.
    if ((source + mapping.dataset).find('%') != std::string::npos) continue;
    std::vector<fs::path> places = source == "." ? std::vector<fs::path>{path} : places_of(source, path);
    for (std::string prefix : split(prefixes == nullptr ? "" : prefixes, ":")) {
      if (prefix.starts_with("${ORIGIN}")) prefix.replace(0, 9, fs::absolute(path).parent_path());
      places.insert(places.end(), {fs::path(prefix) / source, prefix / fs::path(source).filename()});
    }
    const auto holds_dataset = [&](const fs::path& place) {
      return H5Oexists_by_name(open_if_sound(place).get(), mapping.dataset.c_str(), H5P_DEFAULT) > 0;
    };
    if (std::ranges::none_of(places, holds_dataset))
      throw input_error(
          "{} is a virtual dataset, and its source {} in {} is gone or cannot be read. Put that back.",
          variable, mapping.dataset, source);
  }
}

}  // namespace eofkit::io
