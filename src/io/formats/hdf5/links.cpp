#include "io/formats/hdf5/links.hpp"

#include <array>
#include <climits>
#include <filesystem>

#include "core/text.hpp"
#include "io/formats/hdf5/calls.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io {
namespace {

namespace fs = std::filesystem;

void add_sources(hid_t dataset, std::set<std::string>& names) {
  const hdf5::Handle creation(H5Dget_create_plist(dataset));
  std::array<char, PATH_MAX + 1> name{};
  std::size_t mappings = 0;
  if (H5Pget_layout(creation.get()) == H5D_VIRTUAL) H5Pget_virtual_count(creation.get(), &mappings);
  for (std::size_t i = 0; i < mappings; ++i) {
    if (H5Pget_virtual_filename(creation.get(), i, name.data(), PATH_MAX) > 0) names.insert(name.data());
  }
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

bool holds_dataset(const fs::path& path, const char* name) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::frugal_access().get());
  return file >= 0 && H5Oexists_by_name(hdf5::Handle(file).get(), name, H5P_DEFAULT) > 0;
}

/// Damage is left for the reader to report.
void follow_links(const fs::path& path, std::set<std::string>& files) {
  std::set<std::string> names;
  if (const hid_t id = H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::frugal_access().get()); id >= 0)
    H5Lvisit(hdf5::Handle(id).get(), H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &names);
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
  hdf5::initialise();
  if (std::error_code absent; fs::is_regular_file(path, absent)) follow_links(path, files);
  return files;
}

void check_virtual_sources(const std::string& path, const std::string& variable) {
  const auto lock = parallel::lock_libraries();
  const hdf5::Handle file = hdf5::own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::frugal_access().get()));
  const hdf5::Handle dataset = hdf5::own(H5Dopen2(file.get(), variable.c_str(), H5P_DEFAULT));
  const hdf5::Handle creation = hdf5::own(H5Dget_create_plist(dataset.get()));
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  std::size_t mappings = 0;
  H5Pget_virtual_count(creation.get(), &mappings);
  for (std::size_t i = 0; i < mappings; ++i) {
    std::array<char, PATH_MAX + 1> file_name{};
    std::array<char, PATH_MAX + 1> name{};
    H5Pget_virtual_filename(creation.get(), i, file_name.data(), PATH_MAX);
    H5Pget_virtual_dsetname(creation.get(), i, name.data(), PATH_MAX);
    const std::string source = file_name.data();
    if ((source + name.data()).find('%') != std::string::npos)
      continue;  // A pattern ends where its files do.
    std::vector<fs::path> places = source == "." ? std::vector<fs::path>{path} : places_of(source, path);
    for (std::string prefix : split(prefixes == nullptr ? "" : prefixes, ":")) {
      if (prefix.starts_with("${ORIGIN}")) prefix.replace(0, 9, fs::absolute(path).parent_path());
      places.insert(places.end(), {fs::path(prefix) / source, prefix / fs::path(source).filename()});
    }
    if (std::ranges::none_of(places,
                             [&](const fs::path& place) { return holds_dataset(place, name.data()); }))
      throw input_error(
          "{} is a virtual dataset, and its source {} in {} is gone or cannot be read. Put that back.",
          variable, name.data(), source);
  }
}

}  // namespace eofkit::io
