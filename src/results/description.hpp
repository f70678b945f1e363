// What `info` prints.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::results {

struct Description {
  std::vector<std::string> files;
  std::string format;                     ///< Of the first file, as is the schema.
  Schema schema;                          ///< As stored.
  const dataset::Field* field = nullptr;  ///< Null if there is a problem.
  std::string problem;                    ///< Why no field is described.
  std::string weights;                    ///< Or else why `eof` would need to be told which.
  bool has_weights = false;
  double memory = 0;  ///< Bytes for a run of `eof` on one rank with default options.
  std::vector<std::string> notices;
};

[[nodiscard]] std::string as_json(const Description& description);
[[nodiscard]] std::string as_text(const Description& description);

}  // namespace eofkit::results
