// Inputs for tests, written with the netCDF and HDF5 libraries and not with eofkit's own writers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/box.hpp"
#include "linalg/dense.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::test {

[[nodiscard]] const parallel::Communicator& world();

/// Gives each test an empty folder that all ranks share.
class WithFolder : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }
  [[nodiscard]] std::vector<std::string> files() const;

 private:
  std::string folder_;
};

struct Storage {
  int format = 0;  ///< A netCDF creation mode; 0 is NetCDF-4.
  bool single_precision = false;
  Index time_axis = 0;  ///< Among (lat, lon).
  Shape chunks;         ///< In the stored order.
  bool compressed = false;
  bool checksummed = false;
};

/// Writes steps `steps` of `field` (points × steps, NaN for missing) as v on a regular grid of `latitudes`
/// rows. Not collective.
void write_field(const std::string& path, const linalg::Dense& field, Index latitudes, Range steps,
                 const Storage& storage = {});

/// Writes the dataset "rows". Not collective.
void write_matrix(const std::string& path, const linalg::Dense& matrix);

/// A whole variable or dataset, with NaN for netCDF's fill value.
[[nodiscard]] std::vector<double> read_back(const std::string& path, const std::string& name);

[[nodiscard]] std::string contents_of(const std::string& path);

/// Passes if `work` throws an Error of this kind whose message holds all the `words`.
[[nodiscard]] testing::AssertionResult fails_with(ErrorKind kind, const std::vector<std::string>& words,
                                                  const std::function<void()>& work);

}  // namespace eofkit::test
