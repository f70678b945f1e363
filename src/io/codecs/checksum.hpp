// Checksums that follow the bytes which they cover. Both functions throw an input error on a mismatch.
#pragma once

#include <cstddef>
#include <span>

#include "core/index.hpp"

namespace eofkit::io {

inline constexpr Index checksum_size = 4;

/// HDF5's variant.
void verify_fletcher32(std::span<const std::byte> bytes);
void verify_crc32c(std::span<const std::byte> bytes);

}  // namespace eofkit::io
