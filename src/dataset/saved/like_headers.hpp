// Scanning the files of a catalog in a few microseconds each.
#pragma once

#include <map>

#include "dataset/catalog/catalog.hpp"
#include "io/catalog/saved_file.hpp"

namespace eofkit::dataset {

/// For one field. Once a file of a catalog has passed the scan's checks, so would the others of its kind, and
/// their headers follow from its header.
class LikeHeaders {
 public:
  /// Empty unless the file is in a catalog, and another of its kind has been remembered.
  [[nodiscard]] std::optional<Catalog::Header> recall(const std::string& path, const cf::Masking& masking);

  /// For the file that `recall` has just missed: whether it is in a catalog, and what has been read of it
  /// since is common to its kind.
  [[nodiscard]] bool is_typical() const { return missed_ && !missed_->take_own_reads(); }
  /// For that file, if it was typical until its times were read.
  void remember(const FieldView& file, const Catalog::Header& header);

 private:
  /// As presented, with its number in the form.
  struct Numbered {
    Index number = -1;
    Variable variable;
  };

  struct Model {
    Catalog::Header header;
    Numbered field;
    Numbered times;
    Numbered bounds;
  };

  /// The catalog, and the blocks that its files of one kind have in common.
  using Kind = std::pair<const io::catalog::Contents*, std::vector<Index>>;

  std::map<Kind, Model> models_;
  Kind kind_;  ///< Of the latest file.
  std::shared_ptr<const io::catalog::SavedFile> missed_;
};

}  // namespace eofkit::dataset
