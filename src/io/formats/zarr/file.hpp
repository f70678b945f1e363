#pragma once

#include "io/file.hpp"
#include "io/formats/zarr/hierarchy.hpp"

namespace eofkit::io {

/// A Zarr store of version 2 or 3. The schema comes from the consolidated metadata if there is any. Opening
/// an array reads its own metadata, and fails if the two differ or the array uses what eofkit does not read.
class ZarrFile final : public File {
 public:
  explicit ZarrFile(std::shared_ptr<const KeyValueStore> store)
      : store_(std::move(store)), hierarchy_(*store_) {}

  [[nodiscard]] Schema schema() const override;
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override;

 private:
  void present_text(const zarr::Node& array, Variable& variable) const;

  std::shared_ptr<const KeyValueStore> store_;
  zarr::Hierarchy hierarchy_;
};

}  // namespace eofkit::io
