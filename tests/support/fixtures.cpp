#include "support/fixtures.hpp"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <hdf5.h>
#include <netcdf.h>

namespace eofkit::test {
namespace {

void check(int status) {
  if (status != NC_NOERR) throw failure("netCDF: {}", nc_strerror(status));
}

struct Axis {
  const char* name;
  std::string units;
  std::vector<double> values;
};

Axis regular_axis(const char* name, const char* units, Index count, double first, double step) {
  Axis axis{name, units};
  for (Index i = 0; i < count; ++i) axis.values.push_back(first + step * real(i));
  return axis;
}

}  // namespace

const parallel::Communicator& world() {
  static const parallel::Communicator comm(MPI_COMM_WORLD);
  return comm;
}

void WithFolder::SetUp() {
  folder_ = world().from_root([] {
    std::string name = std::filesystem::temp_directory_path() / "eofkit-test-XXXXXX";
    require(mkdtemp(name.data()) != nullptr, "a temporary folder");
    return name;
  });
}

void WithFolder::TearDown() {
  world().barrier();
  if (world().is_root()) std::filesystem::remove_all(folder_);
}

std::vector<std::string> WithFolder::files() const {
  world().barrier();
  return world().from_root([&] {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  });
}

void write_field(const std::string& path, const linalg::Dense& field, Index latitudes, Range steps,
                 const Storage& storage) {
  const Index longitudes = field.rows() / latitudes;
  const std::vector<Axis> axes = with(
      {regular_axis("lat", "degrees_north", latitudes, -80 + 80 / real(latitudes), 160 / real(latitudes)),
       regular_axis("lon", "degrees_east", longitudes, 0, 360 / real(longitudes))},
      storage.time_axis, regular_axis("time", "days since 1990-01-01", steps.size(), real(steps.begin), 1));
  int file = 0;
  check(nc_create(path.c_str(), storage.format == 0 ? NC_NETCDF4 : storage.format, &file));
  std::vector<int> dimensions;
  for (const Axis& axis : axes) {
    int id = 0;
    check(nc_def_dim(file, axis.name, axis.values.size(), &dimensions.emplace_back()));
    check(nc_def_var(file, axis.name, NC_DOUBLE, 1, &dimensions.back(), &id));
    check(nc_put_att_text(file, id, "units", axis.units.size(), axis.units.data()));
  }
  int variable = 0;
  check(nc_def_var(file, "v", storage.single_precision ? NC_FLOAT : NC_DOUBLE, 3, dimensions.data(),
                   &variable));
  const std::vector<std::size_t> chunks(storage.chunks.begin(), storage.chunks.end());
  if (!chunks.empty()) check(nc_def_var_chunking(file, variable, NC_CHUNKED, chunks.data()));
  if (storage.compressed) check(nc_def_var_deflate(file, variable, 1, 1, 1));
  if (storage.checksummed) check(nc_def_var_fletcher32(file, variable, 1));
  check(nc_enddef(file));

  for (int id = 0; id < 3; ++id) check(nc_put_var_double(file, id, axes[id].values.data()));
  const Shape strides = strides_of(with({latitudes, longitudes}, storage.time_axis, steps.size()));
  const Shape point_strides = without(strides, storage.time_axis);
  std::vector<double> values(field.rows() * steps.size());
  for (Index t = 0; t < steps.size(); ++t) {
    for (Index p = 0; p < field.rows(); ++p) {
      const double value = field(p, steps.begin + t);
      values[t * strides[storage.time_axis] + p / longitudes * point_strides[0] +
             p % longitudes * point_strides[1]] = std::isnan(value) ? NC_FILL_DOUBLE : value;
    }
  }
  check(nc_put_var_double(file, variable, values.data()));
  check(nc_close(file));
}

void write_matrix(const std::string& path, const linalg::Dense& matrix) {
  const std::vector<hsize_t> shape = {static_cast<hsize_t>(matrix.rows()),
                                      static_cast<hsize_t>(matrix.cols())};
  const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t space = H5Screate_simple(2, shape.data(), nullptr);
  const hid_t dataset =
      H5Dcreate2(file, "rows", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  require(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                   linalg::row_major(matrix).data()) >= 0,
          "a written matrix");
  H5Dclose(dataset);
  H5Sclose(space);
  H5Fclose(file);
}

std::vector<double> read_back(const std::string& path, const std::string& name) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t dataset = H5Dopen2(file, name.c_str(), H5P_DEFAULT);
  require(dataset >= 0, "a variable to read back");
  const hid_t space = H5Dget_space(dataset);
  std::vector<double> values(H5Sget_simple_extent_npoints(space));
  require(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0,
          "readable values");
  H5Sclose(space);
  H5Dclose(dataset);
  H5Fclose(file);
  std::ranges::replace(values, NC_FILL_DOUBLE, std::nan(""));
  return values;
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

testing::AssertionResult fails_with(ErrorKind kind, const std::vector<std::string>& words,
                                    const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool names_all = std::ranges::all_of(
        words, [&](const std::string& word) { return message.find(word) != std::string::npos; });
    if (error.kind() == kind && names_all) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "kind " << static_cast<int>(error.kind()) << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace eofkit::test
