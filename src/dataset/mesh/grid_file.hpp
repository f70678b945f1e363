// The grid of a file that is named only for that.
#pragma once

#include "dataset/catalog/catalog.hpp"

namespace eofkit::dataset {

struct GridFile {
  View view;
  Domain domain;  ///< Its variable is made up, and holds no values.
};

/// The grid of one of the `variables`, or else of the file's fields, or else of its coordinates. Of a model's
/// staggered grids it is the tracers'. Throws an input error if that leaves none, or several.
[[nodiscard]] GridFile open_grid_file(const std::string& path, const std::vector<std::string>& variables,
                                      Journal& journal);

/// The values of a SCRIP or ESMF variable of angles, in degrees.
[[nodiscard]] std::vector<double> degrees_in(const View& view, const Variable& angles, const Box& box);

}  // namespace eofkit::dataset
