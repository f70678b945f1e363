// Finding the metadata of a Zarr store's arrays, in version 2 or 3.
#pragma once

#include <map>

#include "io/bytes/byte_source.hpp"
#include "io/json.hpp"
#include "io/limits.hpp"

namespace eofkit::io::zarr {

/// An array or a group.
struct Node {
  std::string path;  ///< Empty for the root.
  int version = 3;
  bool is_array = false;
  Json metadata;
  Json attributes;

  /// What its keys start with.
  [[nodiscard]] std::string prefix() const { return path.empty() ? path : path + '/'; }
  /// What netCDF's NCZarr records of an array, wherever its release puts that. Null for other writers.
  [[nodiscard]] Json nczarr() const;
  /// Of an array. NCZarr stores a scalar with the shape [1], which this undoes.
  [[nodiscard]] Shape shape() const;
};

class Hierarchy {
 public:
  /// Reads the root, and any consolidated metadata. `store` must outlive this.
  explicit Hierarchy(const ByteSource& store);

  [[nodiscard]] const Node& root() const { return root_; }
  /// Sorted by path. Without consolidated metadata, this lists every group and reads every node.
  [[nodiscard]] std::vector<Node> arrays() const;

  /// From the node's own keys.
  [[nodiscard]] std::optional<Node> read(const std::string& path) const;
  /// Advice that these nodes will be read.
  void expect(std::span<const std::string> paths) const;
  /// The copy of an array's metadata that the root holds, or null.
  [[nodiscard]] const Node* consolidated(const std::string& path) const;

 private:
  using Nodes = std::map<std::string, Node>;

  /// Null if the key is absent.
  [[nodiscard]] Json document(const std::string& key, MetadataBudget& budget) const;
  [[nodiscard]] std::optional<Node> read(const std::string& path, MetadataBudget& budget) const;
  void add_consolidated(const Node& node);
  void walk(const Node& group, Nodes& found, MetadataBudget& budget) const;

  const ByteSource& store_;
  Node root_;
  Nodes consolidated_;
};

}  // namespace eofkit::io::zarr
