// Where this library is installed, and what is installed with it.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace eofkit {

[[nodiscard]] const std::filesystem::path& library_folder();

/// A dependency's data, such as "share/udunits/udunits2.xml", if the build is one that shares a movable
/// prefix with its dependencies, as the conda package and the wheel do. Otherwise the dependency knows where
/// it is.
[[nodiscard]] std::optional<std::filesystem::path> packaged_data(std::string_view path);

}  // namespace eofkit
