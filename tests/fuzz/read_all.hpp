#pragma once

#include "io/file.hpp"

namespace eofkit::fuzz {

/// Reads a few values at both ends of every variable, so that the cost does not follow what the file claims.
inline void read_all(const io::File& file) {
  io::Workspace workspace;
  for (const Variable& variable : file.schema().variables) {
    require(std::ssize(variable.dimensions) == variable.rank(), "a name for each dimension");
    if (variable.type == ValueType::other || volume(variable.shape) == 0) continue;
    const auto array = file.open(variable.name);
    Box first;
    Box last;
    for (const Index extent : variable.shape) {
      const Index size = std::min<Index>(extent, first.size() < 3 ? 5 : 1);
      first.push_back({0, size});
      last.push_back({extent - size, extent});
    }
    std::vector<float> singles(volume(first));
    std::vector<double> doubles(volume(last));
    array->read(first, std::span(singles), workspace);
    array->read(last, std::span(doubles), workspace);
  }
}

}  // namespace eofkit::fuzz
