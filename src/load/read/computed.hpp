// Fields that the caller computes on request. Reading one twice may cost anything.
#pragma once

#include "dataset/catalog/field.hpp"
#include "io/lent/lent_file.hpp"

namespace eofkit::load {

/// What computing the field takes at least. 0 if it is stored.
[[nodiscard]] inline double computing_bytes(const dataset::Field& field) {
  Index most = 0;
  for (const dataset::SourceFile& file : field.files)
    most = std::max(most, io::computing_bytes(file.path, field.variable.name));
  return real(most);
}

[[nodiscard]] inline bool is_computed(const dataset::Field& field) { return computing_bytes(field) > 0; }

}  // namespace eofkit::load
