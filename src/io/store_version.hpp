// The version of what `rechunk` writes.
#pragma once

#include "core/schema.hpp"

namespace eofkit::io {

inline constexpr const char* store_version_attribute = "eofkit_store_version";
/// Raise it, and add a migration, when a reader would need to know.
inline constexpr int store_format_version = 1;

/// Throws an input error for a store of a later release.
inline void check_store_version(const Schema& schema) {
  for (const double version : schema.attributes.numbers(store_version_attribute)) {
    if (version > store_format_version)
      throw input_error("it is a store of version {:g}, and this eofkit reads up to {}. Update eofkit.",
                        version, store_format_version);
  }
}

}  // namespace eofkit::io
