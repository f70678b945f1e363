#include <array>
#include <map>

#include <netcdf.h>
#include <netcdf_meta.h>
#include <netcdf_par.h>

#include "core/unique_handle.hpp"
#include "io/formats/netcdf/classic_file.hpp"
#include "io/writer.hpp"

#if !NC_HAS_PARALLEL4
#error "eofkit needs a netCDF that was built with parallel HDF5"
#endif

namespace eofkit::io {
namespace {

void check(int status) {
  if (status == NC_EBADNAME)
    throw input_error(
        "a name from the input is not valid in NetCDF. If the input is sound, write .h5 instead.");
  if (status != NC_NOERR)
    throw failure("writing failed (netCDF: {}). Check the free space and quota.", nc_strerror(status));
}

nc_type netcdf_type(ValueType type) {
  constexpr std::array types = {NC_BYTE,  NC_UBYTE,  NC_SHORT, NC_USHORT, NC_INT, NC_UINT,
                                NC_INT64, NC_UINT64, NC_FLOAT, NC_DOUBLE, NC_CHAR};
  return types.at(static_cast<std::size_t>(type));
}

void put_attributes(int file, int variable, const Attributes& attributes) {
  std::vector<std::byte> buffer;
  for (const Attribute& attribute : attributes) {
    const char* name = attribute.name.c_str();
    const int status =
        attribute.type == ValueType::character
            ? nc_put_att_text(file, variable, name, attribute.text.size(), attribute.text.data())
            : nc_put_att(file, variable, name, netcdf_type(attribute.type), attribute.numbers.size(),
                         stored_bytes({attribute.type}, attribute.numbers, buffer).data());
    // Attributes copied from plain HDF5 may have names that netCDF forbids or keeps for itself.
    if (status != NC_EBADNAME && status != NC_ENAMEINUSE) check(status);
  }
}

/// Defines everything and leaves define mode. Nothing is pre-filled, since every value will be written.
void define(int file, const Schema& schema, int deflate, const std::string& record_dimension = {}) {
  int previous_fill = 0;
  check(nc_set_fill(file, NC_NOFILL, &previous_fill));
  std::map<std::string, int> dimension_ids;
  for (const Variable& variable : schema.variables) {
    std::vector<int> dimensions;
    for (Index axis = 0; axis < variable.rank(); ++axis) {
      const std::string& name = variable.dimensions[axis];
      const auto [entry, is_new] = dimension_ids.emplace(name, 0);
      const std::size_t length = name == record_dimension ? NC_UNLIMITED : variable.shape[axis];
      if (is_new) check(nc_def_dim(file, name.c_str(), length, &entry->second));
      dimensions.push_back(entry->second);
    }
    int id = 0;
    check(nc_def_var(file, variable.name.c_str(), netcdf_type(variable.type), narrow<int>(dimensions.size()),
                     dimensions.data(), &id));
    if (!variable.chunks.empty()) {
      const std::vector<std::size_t> chunks(variable.chunks.begin(), variable.chunks.end());
      check(nc_def_var_chunking(file, id, NC_CHUNKED, chunks.data()));
    }
    if (variable.filtered) check(nc_def_var_deflate(file, id, 1, 1, deflate));
    put_attributes(file, id, variable.attributes);
  }
  put_attributes(file, NC_GLOBAL, schema.attributes);
  check(nc_enddef(file));
}

class Netcdf4Writer final : public Writer {
 public:
  Netcdf4Writer(const std::string& path, Schema schema, const WriteOptions& options)
      : schema_(std::move(schema)), is_parallel_(options.comm != nullptr) {
    constexpr int mode = NC_NETCDF4 | NC_CLOBBER;
    check(is_parallel_ ? nc_create_par(path.c_str(), mode, options.comm->handle(), MPI_INFO_NULL, &id_)
                       : nc_create(path.c_str(), mode, &id_));
    if (!is_parallel_) unfinished_ = UniqueHandle<int, nc_close>(id_);
    define(id_, schema_, options.deflate);
  }

  void write(const std::string& name, const Box& box, std::span<const double> values) override {
    require(volume(box) == std::ssize(values), "a value for each place");
    const auto id = narrow<int>(position_of(name, schema_));
    std::vector<std::size_t> start;
    std::vector<std::size_t> count;
    for (const Range range : box) {
      start.push_back(range.begin);
      count.push_back(range.size());
    }
    if (is_parallel_) check(nc_var_par_access(id_, id, NC_COLLECTIVE));
    std::vector<std::byte> buffer;
    check(nc_put_vara(id_, id, start.data(), count.data(),
                      stored_bytes({schema_.variables[id].type}, values, buffer).data()));
  }

  void close() override {
    unfinished_.release();
    check(nc_close(id_));
  }

 private:
  Schema schema_;
  bool is_parallel_;
  int id_ = -1;
  /// Closes a serial file after a failure. A parallel close is collective.
  UniqueHandle<int, nc_close> unfinished_;
};

/// The netCDF library writes the header. It cannot write this format in parallel, so ranks put their values
/// straight at the offsets that the header gives.
class ClassicWriter final : public Writer {
 public:
  explicit ClassicWriter(const std::string& path)
      : header_(open_bytes(path)), file_(path, PosixFile::Access::write) {}

  static void write_header(const std::string& path, const Schema& schema) {
    const Variable& last = schema.variables.back();
    int id = 0;
    check(nc_create(path.c_str(), NC_64BIT_OFFSET | NC_CLOBBER, &id));
    UniqueHandle<int, nc_close> file(id);
    define(id, schema, 0, last.dimensions.front());
    // Writing the very last value sets the number of records and the size of the file.
    std::vector<std::size_t> corner;
    for (const Index extent : last.shape) corner.push_back(extent - 1);
    const double zero = 0;
    check(nc_put_var1_double(id, narrow<int>(schema.variables.size() - 1), corner.data(), &zero));
    check(nc_close(file.release()));
  }

  void write(const std::string& name, const Box& box, std::span<const double> values) override {
    header_.layout(name).write(file_, box, values);
  }

  void close() override { file_.close(); }

 private:
  ClassicFile header_;
  PosixFile file_;
};

}  // namespace

std::unique_ptr<Writer> create_netcdf4(const std::string& path, const Schema& schema,
                                       const WriteOptions& options) {
  return std::make_unique<Netcdf4Writer>(path, schema, options);
}

std::unique_ptr<Writer> create_classic(const std::string& path, const Schema& schema,
                                       const parallel::Communicator& comm) {
  comm.from_root([&] { ClassicWriter::write_header(path, schema); });
  return comm.agree([&] { return std::make_unique<ClassicWriter>(path); });
}

}  // namespace eofkit::io
