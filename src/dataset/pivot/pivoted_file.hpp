// A table's cells and coordinates, as a file of arrays.
#pragma once

#include <map>

#include "dataset/pivot/cell_store.hpp"

namespace eofkit::dataset {

/// Numbers or texts along one dimension.
struct Coordinate {
  std::string name;
  std::string dimension;
  Attributes attributes;
  std::vector<double> numbers;
  std::vector<std::string> texts;
};

class PivotedFile final : public io::File {
 public:
  /// With a name for each of the store's variables, and one for each of its dimensions.
  PivotedFile(std::shared_ptr<const CellStore> cells, const std::vector<std::string>& variables,
              const std::vector<std::string>& dimensions, std::span<const Coordinate> coordinates,
              Attributes attributes);

  [[nodiscard]] Schema schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<io::Array> open(const std::string& variable) const override;

 private:
  /// Texts that are too many or too long are left out.
  void hold(const Coordinate& coordinate);

  Schema schema_;  ///< The coordinates come first.
  std::shared_ptr<const CellStore> cells_;
  std::vector<std::shared_ptr<const std::vector<std::byte>>> held_;  ///< For each coordinate.
};

}  // namespace eofkit::dataset
