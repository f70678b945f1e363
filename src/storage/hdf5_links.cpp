#include "storage/hdf5_links.hpp"

#include <array>
#include <climits>
#include <filesystem>

#include "storage/hdf5_calls.hpp"

namespace eofkit::storage {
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

/// Damage is left for the reader to report.
void follow_links(const fs::path& path, std::set<std::string>& files) {
  std::set<std::string> names;
  if (const hid_t id = H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::frugal_access().get()); id >= 0)
    H5Lvisit(hdf5::Handle(id).get(), H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &names);
  std::error_code absent;
  for (const std::string& text : names) {
    const fs::path name = text;
    // The places where HDF5 looks.
    for (const fs::path& place : {path.parent_path() / name, path.parent_path() / name.filename(), name}) {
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

}  // namespace eofkit::storage
