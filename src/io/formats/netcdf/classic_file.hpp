#pragma once

#include "io/flat_array.hpp"

namespace eofkit::io {

/// NetCDF-3 in its three versions (CDF-1, CDF-2 and CDF-5).
///
/// The header is parsed here because the netCDF library hides where variables lie. Without that, a truncated
/// file reads as zeros with no error, and threads cannot read at once.
class ClassicFile final : public File {
 public:
  explicit ClassicFile(std::shared_ptr<const ByteSource> bytes);

  [[nodiscard]] Schema schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override {
    return std::make_unique<FlatArray>(bytes_, layout(variable));
  }
  [[nodiscard]] const FlatLayout& layout(const std::string& variable) const {
    return layouts_[position_of(variable, schema_)];
  }

 private:
  std::shared_ptr<const ByteSource> bytes_;
  Schema schema_;
  std::vector<FlatLayout> layouts_;  ///< One for each variable.
};

}  // namespace eofkit::io
