// Checked and owning wrappers of the HDF5 C interface. Callers that threads can reach hold the library lock.
#pragma once

#include <hdf5.h>

#include "core/unique_handle.hpp"
#include "io/stored_type.hpp"

#ifndef H5_HAVE_PARALLEL
#error "eofkit needs an HDF5 that was built with MPI"
#endif

namespace eofkit::io::hdf5 {

/// Takes the library lock itself, so handles may be dropped anywhere.
void release(hid_t id) noexcept;

/// Any identifier: a file, a dataset, a type, a dataspace, an attribute or a property list.
using Handle = UniqueHandle<hid_t, release>;

/// Stops HDF5 from printing its error stack, which `last_error` reads instead. Call before any other use.
void initialise();

/// The innermost cause of the last failed call.
[[nodiscard]] std::string last_error();

/// Throws an input error that calls the file locked, too new or damaged, by the last failed call.
[[noreturn]] void throw_unreadable();

template <class Status>
Status check_read(Status status) {
  if (status < 0) throw_unreadable();
  return status;
}

[[nodiscard]] inline Handle own(hid_t id) { return Handle(check_read(id)); }

/// File access properties that keep the cache of metadata small. By default it can grow to hundreds of
/// megabytes.
[[nodiscard]] Handle frugal_access();

/// As h5py stores NumPy's: an enumeration of FALSE and TRUE.
[[nodiscard]] bool is_boolean(hid_t type);
/// Empty unless the type is a plain integer, a boolean, an IEEE float or double, or netCDF's `char`.
[[nodiscard]] std::optional<StoredType> stored_type_of(hid_t type);
[[nodiscard]] hid_t native_type(ValueType type);

[[nodiscard]] Shape extent_of(hid_t space);
[[nodiscard]] Handle simple_space(const Shape& shape);
/// `space` with only `box` selected.
[[nodiscard]] Handle selected(Handle space, const Box& box);

/// Frees what HDF5 allocated while reading variable-length data.
void reclaim(hid_t type, hid_t space, void* data);

/// Empty unless the creation properties say that the dataset is chunked.
[[nodiscard]] Shape chunk_shape(hid_t creation);

[[nodiscard]] std::vector<hsize_t> unsigned_sizes(const Shape& shape);

/// netCDF-4 gives this prefix to a variable that is named after a dimension but is not its coordinate.
inline constexpr std::string_view non_coordinate_prefix = "_nc4_non_coord_";

/// The path of a variable's dataset, with that prefix if it has it.
[[nodiscard]] std::string dataset_path(hid_t file, const std::string& variable);

}  // namespace eofkit::io::hdf5
