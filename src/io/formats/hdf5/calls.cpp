#include "io/formats/hdf5/calls.hpp"

#include "io/remote/network.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io::hdf5 {

void release(hid_t id) noexcept {
  const auto lock = parallel::lock_libraries();
  H5Idec_ref(id);
}

void initialise() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

std::string last_error() {
  std::string cause = "no reason given";
  const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  return cause;
}

void throw_unreadable() {
  remote::rethrow_fault();
  const std::string cause = last_error();
  if (cause.find("lock") != std::string::npos && cause.find("block") == std::string::npos) {
    throw input_error(
        "the file cannot be locked, perhaps because another program is writing it. Wait for that to end, or "
        "set HDF5_USE_FILE_LOCKING=FALSE.");
  }
  if (cause.find("version") != std::string::npos) {
    throw input_error(
        "the file was written by a newer HDF5 than this one, {}.{}.{} ({}). Write it again without "
        "libver='latest', convert it with the newer h5repack --low=0 --high=2, or build eofkit with that "
        "HDF5.",
        H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, cause);
  }
  throw input_error("the file is truncated or damaged (HDF5: {}). {}", cause, replace_the_file);
}

Handle frugal_access() {
  Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  check_read(H5Pget_mdc_config(access.get(), &cache));
  // That counts bytes in the file. A node of a chunk index takes about seven times as many in memory.
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = 128 * kibibyte;
  check_read(H5Pset_mdc_config(access.get(), &cache));
  return access;
}

bool is_boolean(hid_t type) {
  return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 &&
         H5Tget_member_index(type, "TRUE") >= 0;
}

std::optional<StoredType> stored_type_of(hid_t type) {
  using enum ValueType;
  if (is_boolean(type)) return stored_type_of(own(H5Tget_super(type)).get());
  if (H5Tget_class(type) == H5T_STRING) {
    const bool is_char = H5Tis_variable_str(type) == 0 && H5Tget_size(type) == 1;
    return is_char ? std::optional(StoredType{character}) : std::nullopt;
  }
  if (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT) return std::nullopt;
  const H5T_order_t order = H5Tget_order(type);
  for (const ValueType candidate :
       {float32, float64, int16, int32, int8, uint8, uint16, uint32, int64, uint64}) {
    if (size_of(candidate) != static_cast<Index>(H5Tget_size(type))) continue;
    const Handle ordered = own(H5Tcopy(native_type(candidate)));
    if (H5Tset_order(ordered.get(), order) >= 0 && H5Tequal(ordered.get(), type) > 0) {
      return StoredType{candidate, order == H5T_ORDER_BE};
    }
  }
  return std::nullopt;
}

hid_t native_type(ValueType type) {
  switch (type) {
    case ValueType::int8: return H5T_NATIVE_INT8;
    case ValueType::uint8: return H5T_NATIVE_UINT8;
    case ValueType::int16: return H5T_NATIVE_INT16;
    case ValueType::uint16: return H5T_NATIVE_UINT16;
    case ValueType::int32: return H5T_NATIVE_INT32;
    case ValueType::uint32: return H5T_NATIVE_UINT32;
    case ValueType::int64: return H5T_NATIVE_INT64;
    case ValueType::uint64: return H5T_NATIVE_UINT64;
    case ValueType::float32: return H5T_NATIVE_FLOAT;
    case ValueType::float64: return H5T_NATIVE_DOUBLE;
    default: return H5T_C_S1;
  }
}

Shape extent_of(hid_t space) {
  std::vector<hsize_t> sizes(check_read(H5Sget_simple_extent_ndims(space)));
  check_read(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  Shape shape(sizes.begin(), sizes.end());
  (void)volume(shape);  // Refuses a shape that overflows.
  return shape;
}

Handle simple_space(const Shape& shape) {
  return own(H5Screate_simple(narrow<int>(shape.size()), unsigned_sizes(shape).data(), nullptr));
}

Handle selected(Handle space, const Box& box) {
  if (volume(box) == 0) {
    check_read(H5Sselect_none(space.get()));
  } else if (!box.empty()) {
    std::vector<hsize_t> start;
    for (const Range range : box) start.push_back(range.begin);
    check_read(H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr,
                                   unsigned_sizes(shape_of(box)).data(), nullptr));
  }
  return space;
}

void reclaim(hid_t type, hid_t space, void* data) {
#if H5_VERSION_GE(1, 12, 0)
  H5Treclaim(type, space, H5P_DEFAULT, data);
#else
  H5Dvlen_reclaim(type, space, H5P_DEFAULT, data);
#endif
}

Shape chunk_shape(hid_t creation) {
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::vector<hsize_t> sizes(H5S_MAX_RANK);
  sizes.resize(check_read(H5Pget_chunk(creation, H5S_MAX_RANK, sizes.data())));
  return {sizes.begin(), sizes.end()};
}

std::vector<hsize_t> unsigned_sizes(const Shape& shape) { return {shape.begin(), shape.end()}; }

std::string dataset_path(hid_t file, const std::string& variable) {
  std::string prefixed = variable;
  prefixed.insert(variable.rfind('/') + 1, non_coordinate_prefix);
  return H5Lexists(file, prefixed.c_str(), H5P_DEFAULT) > 0 ? prefixed : variable;
}

}  // namespace eofkit::io::hdf5
