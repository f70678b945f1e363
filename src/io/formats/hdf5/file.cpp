#include "io/formats/hdf5/file.hpp"

#include <array>

#include "core/text.hpp"
#include "core/url.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5/array.hpp"
#include "io/formats/hdf5/driver.hpp"
#include "io/formats/hdf5/schema.hpp"
#include "io/formats/hdf5/text.hpp"
#include "io/memory_file.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io {
namespace {

using hdf5::check_read;
using hdf5::Handle;
using hdf5::own;

static_assert(std::is_same_v<hid_t, std::int64_t>);

/// The signature may follow a user block of 512 bytes times a power of two.
bool is_hdf5(const ByteSource& bytes) {
  for (Index offset = 0; offset < bytes.size(); offset = std::max<Index>(512, 2 * offset)) {
    if (bytes.text_at(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

Handle open_dataset(hid_t file, const std::string& variable) {
  return own(H5Dopen2(file, hdf5::dataset_path(file, variable).c_str(), H5P_DEFAULT));
}

/// False for one behind an external link.
bool lies_in(hid_t file, hid_t dataset) { return own(H5Iget_file_id(dataset)).get() == file; }

bool reaches_outside(hid_t file, hid_t dataset) {
  const Handle creation = own(H5Dget_create_plist(dataset));
  return !lies_in(file, dataset) || H5Pget_layout(creation.get()) == H5D_VIRTUAL ||
         H5Pget_external_count(creation.get()) != 0;
}

/// Where a contiguous dataset of plain numbers lies in `file`, so that it can be read without the library.
std::optional<FlatLayout> flat_layout(hid_t file, hid_t dataset) {
  const haddr_t offset = H5Dget_offset(dataset);
  const auto stored = hdf5::stored_type_of(own(H5Dget_type(dataset)).get());

  if (offset == HADDR_UNDEF || H5Dget_storage_size(dataset) == 0 || !stored || !lies_in(file, dataset))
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
  const auto array = std::make_shared<Hdf5Array>(std::move(dataset), nullptr);
  SharedArray shared{array, true, hints_in_use(file, settings.hints)};
  if (!is_collective) return shared;
  array->read_collectively([&comm] { (void)comm.sum<Index>(1); });
  shared.end_reads = [&comm, array] {
    while (comm.sum<Index>(0) > 0) array->read_nothing();
  };
  return shared;
}

}  // namespace

extern const Format hdf5_format = {"NetCDF-4 or HDF5", ".nc .nc4 .h5 .hdf5 .he5", false, is_hdf5,
                                   open_as<Hdf5File>,  create_hdf5_chunks};

Hdf5File::Hdf5File(std::shared_ptr<const ByteSource> bytes) : bytes_(std::move(bytes)) {
  const auto lock = parallel::lock_libraries();
  id_ = hdf5::open_over(bytes_).release();
}

Hdf5File::~Hdf5File() { hdf5::release(id_); }

Schema Hdf5File::schema() const {
  const auto lock = parallel::lock_libraries();
  return hdf5::read_schema(id_);
}

std::unique_ptr<Array> Hdf5File::open(const std::string& variable) const {
  const auto lock = parallel::lock_libraries();
  Handle dataset = open_dataset(id_, variable);
  if (is_url(bytes_->name()) && reaches_outside(id_, dataset.get()))
    throw input_error("{} lies in other files, which a file from a server may not name. Download them all.",
                      variable);
  if (hdf5::is_string(own(H5Dget_type(dataset.get())).get()))
    return about(variable, [&] { return hdf5::open_strings(dataset.get()); });
  if (auto layout = flat_layout(id_, dataset.get()))
    return std::make_unique<FlatArray>(bytes_, std::move(*layout));
  const bool is_own = lies_in(id_, dataset.get());
  return std::make_unique<Hdf5Array>(std::move(dataset), is_own ? bytes_ : nullptr);
}

FlatLayout Hdf5File::layout(const std::string& variable) const {
  const auto lock = parallel::lock_libraries();
  const std::optional<FlatLayout> found = flat_layout(id_, open_dataset(id_, variable).get());
  require(found.has_value(), "a contiguous variable");
  return found.value();
}

void with_mpi_io(const parallel::Communicator& comm, const std::string& path, const std::string& variable,
                 const MpiIoSettings& settings, const std::function<void(const SharedArray&)>& use) {
  const auto on_all = [&](const auto& work) { return comm.agree([&] { return about(path, work); }); };
  if (const auto mounted = Mount::find(path))
    return use(on_all([&] { return SharedArray{mounted->open(variable)}; }));
  const std::shared_ptr<const ByteSource> bytes = open_bytes(path);
  const auto is_local_hdf5 = [&] { return format_of(*bytes) == &hdf5_format && bytes->descriptor() >= 0; };
  if (!comm.from_root([&] { return about(path, is_local_hdf5); }))
    return use(on_all([&] { return SharedArray{open_file(bytes)->open(variable)}; }));
  // A rank that cannot open the file would leave the others waiting inside H5Fopen.
  on_all([&] { (void)bytes->size(); });
  hdf5::initialise();
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  set_mpi_io(access.get(), comm, settings.hints);
  check_read(H5Pset_all_coll_metadata_ops(access.get(), false));
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get());
  on_all([&] { check_read(file); });

  std::exception_ptr fault;
  try {
    use(on_all([&] { return share(comm, file, variable, settings); }));
  } catch (const parallel::SharedError&) {
    fault = std::current_exception();
  }
  H5Fclose(file);  // Collective, so it cannot be left to a destructor.
  if (fault) std::rethrow_exception(fault);
}

}  // namespace eofkit::io
