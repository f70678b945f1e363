#include "io/writer.hpp"

#include "io/formats/hdf5/calls.hpp"
#include "io/formats/hdf5/file.hpp"
#include "parallel/library_lock.hpp"

namespace eofkit::io {
namespace {

using hdf5::Handle;

template <class Status>
Status check(Status status) {
  if (status < 0)
    throw failure("writing failed (HDF5: {}). Check the free space and quota.", hdf5::last_error());
  return status;
}

Handle created(hid_t id) { return Handle(check(id)); }

void put_attribute(hid_t object, const Attribute& attribute) {
  const bool is_text = attribute.type == ValueType::character;
  const Handle type = created(H5Tcopy(hdf5::native_type(attribute.type)));
  if (is_text) {  // Of variable length, since a fixed-length attribute cannot exceed 64 KiB.
    check(H5Tset_size(type.get(), H5T_VARIABLE));
    check(H5Tset_cset(type.get(), H5T_CSET_UTF8));
  }
  const Handle space =
      hdf5::simple_space(attribute.numbers.size() > 1 ? Shape{std::ssize(attribute.numbers)} : Shape{});
  const Handle id =
      created(H5Acreate2(object, attribute.name.c_str(), type.get(), space.get(), H5P_DEFAULT, H5P_DEFAULT));
  const char* text = attribute.text.c_str();
  check(is_text ? H5Awrite(id.get(), type.get(), &text)
                : H5Awrite(id.get(), H5T_NATIVE_DOUBLE, attribute.numbers.data()));
}

class Hdf5Writer final : public Writer {
 public:
  Hdf5Writer(const std::string& path, Schema schema, const WriteOptions& options)
      : schema_(std::move(schema)) {
    hdf5::initialise();
    const Handle access = created(H5Pcreate(H5P_FILE_ACCESS));
    transfer_ = created(H5Pcreate(H5P_DATASET_XFER));
    if (options.comm != nullptr) {
      check(H5Pset_fapl_mpio(access.get(), options.comm->handle(), MPI_INFO_NULL));
      check(H5Pset_dxpl_mpio(transfer_.get(), H5FD_MPIO_COLLECTIVE));
    }
    file_ = check(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.get()));
    if (options.comm == nullptr) unfinished_ = Handle(file_);
    for (const Attribute& attribute : schema_.attributes) put_attribute(file_, attribute);
    for (const Variable& variable : schema_.variables) define(variable, options.deflate);
  }

  void write(const std::string& name, const Box& box, std::span<const double> values) override {
    require(volume(box) == std::ssize(values), "a value for each place");
    const ValueType type = schema_.variables[position_of(name, schema_)].type;
    // Converted here, since a conversion inside HDF5 would make the write independent.
    std::vector<std::byte> buffer(1);
    const std::byte* bytes = values.empty() ? buffer.data() : stored_bytes({type}, values, buffer).data();
    Handle dataset = created(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    const Handle in_file = hdf5::selected(created(H5Dget_space(dataset.get())), box);
    const Handle in_memory = hdf5::selected(hdf5::simple_space(shape_of(box)), whole(shape_of(box)));
    check(H5Dwrite(dataset.get(), hdf5::native_type(type), in_memory.get(), in_file.get(), transfer_.get(),
                   bytes));
    check(H5Dclose(dataset.release()));
  }

  void close() override {
    unfinished_.release();
    check(H5Fclose(file_));
  }

 private:
  void define(const Variable& variable, int deflate) const {
    const Handle creation = created(H5Pcreate(H5P_DATASET_CREATE));
    if (!variable.chunks.empty()) {
      check(H5Pset_chunk(creation.get(), narrow<int>(variable.rank()),
                         hdf5::unsigned_sizes(variable.chunks).data()));
    }
    if (variable.filtered) {
      check(H5Pset_shuffle(creation.get()));
      check(H5Pset_deflate(creation.get(), deflate));
    }
    const Handle dataset = created(H5Dcreate2(file_, variable.name.c_str(), hdf5::native_type(variable.type),
                                              hdf5::simple_space(variable.shape).get(), H5P_DEFAULT,
                                              creation.get(), H5P_DEFAULT));
    for (const Attribute& attribute : variable.attributes) put_attribute(dataset.get(), attribute);
  }

  Schema schema_;
  hid_t file_ = -1;
  Handle transfer_;
  Handle unfinished_;  ///< Closes a serial file after a failure. A parallel close is collective.
};

class Hdf5Chunks final : public ChunkWriter {
 public:
  explicit Hdf5Chunks(const std::string& path) {
    hdf5::initialise();
    file_ = created(H5Fopen(path.c_str(), H5F_ACC_RDWR, hdf5::frugal_access().get()));
  }

  void write(const Variable& variable, const Shape& origin, std::span<const std::byte> encoded) override {
    const auto lock = parallel::lock_libraries();
    if (variable.name != name_) {
      const std::string path = hdf5::dataset_path(file_.get(), variable.name);
      dataset_ = created(H5Dopen2(file_.get(), path.c_str(), H5P_DEFAULT));
      name_ = variable.name;
    }
    if (origin.empty()) {
      check(H5Dwrite(dataset_.get(), created(H5Dget_type(dataset_.get())).get(), H5S_ALL, H5S_ALL,
                     H5P_DEFAULT, encoded.data()));
    } else {
      check(H5Dwrite_chunk(dataset_.get(), H5P_DEFAULT, 0, hdf5::unsigned_sizes(origin).data(),
                           encoded.size(), encoded.data()));
    }
  }

  void close() override {
    dataset_ = {};
    check(H5Fclose(file_.release()));
  }

 private:
  Handle file_;
  Handle dataset_;  ///< The last that was written, which has the next name.
  std::string name_;
};

}  // namespace

std::unique_ptr<Writer> create_hdf5(const std::string& path, const Schema& schema,
                                    const WriteOptions& options) {
  return std::make_unique<Hdf5Writer>(path, schema, options);
}

std::unique_ptr<ChunkWriter> create_hdf5_chunks(const std::string& path, const Schema& schema,
                                                const ChunkOptions& options) {
  (options.is_bare ? create_hdf5 : create_netcdf4)(path, schema, {.deflate = options.compression.level})
      ->close();
  return std::make_unique<Hdf5Chunks>(path);
}

}  // namespace eofkit::io
