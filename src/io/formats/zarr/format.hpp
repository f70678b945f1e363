#pragma once

#include "io/bytes/folder_store.hpp"
#include "io/bytes/paths.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/zarr/file.hpp"

namespace eofkit::io {

inline constexpr Format zarr_format = {
    .name = "Zarr",
    .matches =
        [](const std::string& path) {
          std::error_code unreadable;
          return std::ranges::any_of(zarr::root_keys, [&](const char* key) {
            return std::filesystem::exists(path + "/" + key, unreadable);
          });
        },
    .open = [](const std::string& path) -> std::unique_ptr<File> {
      return std::make_unique<ZarrFile>(std::make_shared<FolderStore>(path));
    }};

}  // namespace eofkit::io
