#pragma once

#include "core/text.hpp"
#include "io/bytes/paths.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/netcdf/classic_file.hpp"

namespace eofkit::io {

inline constexpr Format classic_format = {.name = "classic NetCDF",
                                          .matches =
                                              [](const std::string& path) {
                                                return !is_folder(path) &&
                                                       is_one_of(PosixFile(path).text_at(0, 4),
                                                                 {"CDF\x01", "CDF\x02", "CDF\x05"});
                                              },
                                          .open = [](const std::string& path) -> std::unique_ptr<File> {
                                            return std::make_unique<ClassicFile>(path);
                                          }};

}  // namespace eofkit::io
