#include "storage/hdf5_file.hpp"

#include "parallel/library_lock.hpp"
#include "storage/flat_array.hpp"
#include "storage/hdf5_array.hpp"
#include "storage/hdf5_schema.hpp"
#include "storage/hdf5_text.hpp"

namespace eofkit::storage {
namespace {

using hdf5::check_read;
using hdf5::Handle;
using hdf5::own;

static_assert(std::is_same_v<hid_t, std::int64_t>);

Handle open_dataset(hid_t file, const std::string& variable) {
  std::string prefixed = variable;
  prefixed.insert(variable.rfind('/') + 1, hdf5::non_coordinate_prefix);
  const std::string& path = H5Lexists(file, prefixed.c_str(), H5P_DEFAULT) > 0 ? prefixed : variable;
  return own(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
}

/// Where a contiguous dataset of plain numbers lies in `file`, so that it can be read without the library.
std::optional<FlatLayout> flat_layout(hid_t file, hid_t dataset) {
  const haddr_t offset = H5Dget_offset(dataset);
  const auto stored = hdf5::stored_type_of(own(H5Dget_type(dataset)).get());
  const bool is_external_link = own(H5Iget_file_id(dataset)).get() != file;
  if (offset == HADDR_UNDEF || H5Dget_storage_size(dataset) == 0 || !stored || is_external_link)
    return std::nullopt;
  return FlatLayout{*stored, hdf5::extent_of(own(H5Dget_space(dataset)).get()), narrow<Index>(offset)};
}

}  // namespace

Hdf5File::Hdf5File(std::string path) : path_(std::move(path)) {
  const auto lock = parallel::lock_libraries();
  hdf5::initialise();
  id_ = check_read(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, hdf5::frugal_access().get()));
}

Hdf5File::~Hdf5File() { hdf5::release(id_); }

Schema Hdf5File::schema() const {
  const auto lock = parallel::lock_libraries();
  return hdf5::read_schema(id_);
}

std::unique_ptr<Array> Hdf5File::open(const std::string& variable) const {
  const auto lock = parallel::lock_libraries();
  Handle dataset = open_dataset(id_, variable);
  if (hdf5::is_string(own(H5Dget_type(dataset.get())).get()))
    return about(variable, [&] { return hdf5::open_strings(dataset.get()); });
  if (auto layout = flat_layout(id_, dataset.get())) {
    return std::make_unique<FlatArray>(std::make_shared<PosixFile>(path_), std::move(*layout));
  }
  return std::make_unique<Hdf5Array>(std::move(dataset));
}

void with_mpi_io(const parallel::Communicator& comm, const std::string& path, const std::string& variable,
                 const std::function<void(const std::shared_ptr<const Array>&)>& use) {
  if (comm.from_root([&] { return about(path, [&] { return detect_format(path) != Format::hdf5; }); })) {
    return use(comm.agree([&] {
      return about(path, [&] { return std::shared_ptr<const Array>(open_file(path)->open(variable)); });
    }));
  }
  // A rank that cannot open the file would leave the others waiting inside H5Fopen.
  comm.agree([&] { about(path, [&] { return PosixFile(path); }); });
  hdf5::initialise();
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  check_read(H5Pset_fapl_mpio(access.get(), comm.handle(), MPI_INFO_NULL));
  check_read(H5Pset_all_coll_metadata_ops(access.get(), false));
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get());
  comm.agree([&] { about(path, [&] { check_read(file); }); });

  std::exception_ptr fault;
  try {
    use(comm.agree([&] {
      return about(path, [&] { return std::make_shared<const Hdf5Array>(open_dataset(file, variable)); });
    }));
  } catch (const parallel::SharedError&) {
    fault = std::current_exception();
  }
  H5Fclose(file);  // Collective, so it cannot be left to a destructor.
  if (fault) std::rethrow_exception(fault);
}

}  // namespace eofkit::storage
