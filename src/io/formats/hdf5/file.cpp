#include "io/formats/hdf5/file.hpp"

#include <array>

#include "core/text.hpp"
#include "io/flat_array.hpp"
#include "io/formats/hdf5/array.hpp"
#include "io/formats/hdf5/format.hpp"
#include "io/formats/hdf5/schema.hpp"
#include "io/formats/hdf5/text.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io {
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

void set_mpi_io(hid_t access, const parallel::Communicator& comm, std::span<const std::string> hints) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  for (const std::string& hint : hints)
    MPI_Info_set(info, hint.substr(0, hint.find('=')).c_str(), hint.substr(hint.find('=') + 1).c_str());
  const herr_t status = H5Pset_fapl_mpio(access, comm.handle(), info);
  MPI_Info_free(&info);
  check_read(status);
}

std::string hints_in_use(hid_t file, std::span<const std::string> hints) {
  void* handle = nullptr;
  check_read(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle));
  MPI_Info info = MPI_INFO_NULL;
  MPI_File_get_info(*static_cast<MPI_File*>(handle), &info);
  std::vector<std::string> found;
  for (const std::string& hint : hints) {
    const std::string key = hint.substr(0, hint.find('='));
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int is_set = 0;
    MPI_Info_get(info, key.c_str(), MPI_MAX_INFO_VAL, value.data(), &is_set);
    if (is_set != 0) found.push_back(key + "=" + value.data());
  }
  MPI_Info_free(&info);
  return join(found, " ");
}

/// Before each read, the ranks tell each other whether they have one. Those that are done go on taking part.
SharedArray share(const parallel::Communicator& comm, hid_t file, const std::string& variable,
                  const MpiIoSettings& settings) {
  Handle dataset = open_dataset(file, variable);
  const bool is_collective = settings.is_collective && flat_layout(file, dataset.get());
  const auto array = std::make_shared<Hdf5Array>(std::move(dataset));
  SharedArray shared{array, true, hints_in_use(file, settings.hints)};
  if (!is_collective) return shared;
  array->read_collectively([&comm] { (void)comm.sum<Index>(1); });
  shared.end_reads = [&comm, array] {
    while (comm.sum<Index>(0) > 0) array->read_nothing();
  };
  return shared;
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

FlatLayout Hdf5File::layout(const std::string& variable) const {
  const auto lock = parallel::lock_libraries();
  const std::optional<FlatLayout> found = flat_layout(id_, open_dataset(id_, variable).get());
  require(found.has_value(), "a contiguous variable");
  return found.value();
}

void with_mpi_io(const parallel::Communicator& comm, const std::string& path, const std::string& variable,
                 const MpiIoSettings& settings, const std::function<void(const SharedArray&)>& use) {
  if (comm.from_root([&] { return about(path, [&] { return !is_hdf5(path); }); }))
    return use(comm.agree(
        [&] { return about(path, [&] { return SharedArray{open_file(path)->open(variable)}; }); }));
  // A rank that cannot open the file would leave the others waiting inside H5Fopen.
  comm.agree([&] { about(path, [&] { return PosixFile(path); }); });
  hdf5::initialise();
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  set_mpi_io(access.get(), comm, settings.hints);
  check_read(H5Pset_all_coll_metadata_ops(access.get(), false));
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get());
  comm.agree([&] { about(path, [&] { check_read(file); }); });

  std::exception_ptr fault;
  try {
    use(comm.agree([&] { return about(path, [&] { return share(comm, file, variable, settings); }); }));
  } catch (const parallel::SharedError&) {
    fault = std::current_exception();
  }
  H5Fclose(file);  // Collective, so it cannot be left to a destructor.
  if (fault) std::rethrow_exception(fault);
}

}  // namespace eofkit::io
