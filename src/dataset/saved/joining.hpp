// Which of a catalog's variables can be one Zarr array each, whose chunks are those of the files.
#pragma once

#include "dataset/catalog/field.hpp"
#include "io/catalog/saved_file.hpp"

namespace eofkit::dataset {

/// One file's part of an array, in chunks that Zarr can describe.
struct StoredPart {
  Variable variable;  ///< With those chunks, and with an axis of time if the file is one step that lacks it.
  io::Placement placement;
};

/// The parts of a file's variables, by their numbers in its schema.
class FileParts {
 public:
  explicit FileParts(const std::string& name);

  [[nodiscard]] const Schema& schema() const { return schema_; }
  /// Throws an input error that says why there is none. Unless it is empty, `time` is a dimension that the
  /// part is to have.
  [[nodiscard]] StoredPart part(const std::string& variable, const std::string& time) const;

 private:
  Schema schema_;
  std::shared_ptr<const std::string> block_;
  std::vector<std::string_view> placements_;
};

/// Variables on the same dimensions in the same files.
struct Joint {
  Field field;  ///< One of them.
  std::string time;
  std::vector<std::string> files;  ///< In order of time.
  std::vector<StoredPart> arrays;  ///< As the first of those has them, but with all the steps.
};

struct Joining {
  std::vector<Joint> joints;
  std::vector<std::pair<std::string, std::string>> left_out;  ///< Fields, with the reasons.
};

/// The files are those of a catalog, and are mounted. None of them is opened. Fields are checked and put in
/// order as any command would.
[[nodiscard]] Joining join_variables(std::span<const std::string> files);

}  // namespace eofkit::dataset
