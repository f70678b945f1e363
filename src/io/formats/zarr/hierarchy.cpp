#include "io/formats/zarr/hierarchy.hpp"

#include <array>

#include "core/text.hpp"

namespace eofkit::io::zarr {
namespace {

Node node_v3(const std::string& path, const Json& document) {
  const Json type = document["node_type"];
  if (!is_one_of(type.text(), {"array", "group"})) type.refuse("array or group");
  return {path, 3, type.text() == "array", document, document["attributes"]};
}

/// Whether the keys under a path stay inside the store.
bool is_plain_path(const std::string& path) {
  const std::string framed = '/' + path + '/';
  return path.find('\0') == std::string::npos &&
         std::ranges::none_of(std::array{"//", "/./", "/../"},
                              [&](auto step) { return framed.find(step) != std::string::npos; });
}

}  // namespace

Json Node::nczarr() const {
  for (const Json& found :
       {metadata["_NCZARR_ARRAY"], metadata["_nczarr_array"], attributes["_nczarr_array"]}) {
    if (!found.is_null()) return found;
  }
  return {};
}

Shape Node::shape() const {
  const Shape stored = metadata["shape"].integers(0);
  const bool is_scalar = nczarr()["storage"].text_or("") == "scalar" || !nczarr()["scalar"].is_null();
  return is_scalar && stored == Shape{1} ? Shape() : stored;
}

Hierarchy::Hierarchy(const ByteSource& store) : store_(store) {
  MetadataBudget budget;
  if (const Json top = document("zarr.json", budget); !top.is_null()) {
    root_ = about("zarr.json", [&] { return node_v3("", top); });
    about("zarr.json", [&] {
      for (const Json& entry : top["consolidated_metadata"]["metadata"].members())
        add_consolidated(node_v3(entry.name(), entry));
    });
    return;
  }
  root_.version = 2;
  const std::optional<Node> own = read("", budget);
  if (!own) {
    throw input_error(
        "the Zarr store has no zarr.json, .zgroup or .zarray. Copy it again, with its hidden files.");
  }
  root_ = *own;
  const Json top = document(".zmetadata", budget);
  about(".zmetadata", [&] {
    constexpr std::string_view suffix = "/.zarray";
    const Json entries = top["metadata"];
    for (const Json& entry : entries.members()) {
      if (!entry.name().ends_with(suffix)) continue;
      const std::string path = entry.name().substr(0, entry.name().size() - suffix.size());
      add_consolidated({path, 2, true, entry, entries[path + "/.zattrs"]});
    }
  });
}

void Hierarchy::add_consolidated(const Node& node) {
  if (!is_plain_path(node.path))
    throw input_error("'{}' is not a path within the store. Consolidate the metadata again.", node.path);
  if (node.is_array) consolidated_.emplace(node.path, node);
  check_count(std::ssize(consolidated_), most_variables, "variable");
}

Json Hierarchy::document(const std::string& key, MetadataBudget& budget) const {
  std::vector<std::byte> bytes;
  const std::optional<Index> size = store_.fetch({key, {}, largest_metadata}, bytes);
  if (!size) return {};
  return about(key, [&] {
    budget.spend(*size);
    Json parsed = Json::parse({reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(*size)});
    if (parsed.kind() != Json::Kind::object) parsed.refuse("an object");
    return parsed;
  });
}

std::optional<Node> Hierarchy::read(const std::string& path) const {
  expect({&path, 1});
  MetadataBudget budget;
  return read(path, budget);
}

std::optional<Node> Hierarchy::read(const std::string& path, MetadataBudget& budget) const {
  Node node{.path = path, .version = root_.version};
  if (node.version == 3) {
    const std::string key = node.prefix() + "zarr.json";
    const Json found = document(key, budget);
    if (found.is_null()) return std::nullopt;
    return about(key, [&] { return node_v3(path, found); });
  }
  node.metadata = document(node.prefix() + ".zarray", budget);
  node.is_array = !node.metadata.is_null();
  if (!node.is_array) node.metadata = document(node.prefix() + ".zgroup", budget);
  if (node.metadata.is_null()) return std::nullopt;
  node.attributes = document(node.prefix() + ".zattrs", budget);
  return node;
}

void Hierarchy::expect(std::span<const std::string> paths) const {
  constexpr Index usual_size = 64 * kibibyte;
  std::vector<ByteRange> batch;
  for (const std::string& path : paths) {
    batch.push_back({path + (root_.version == 3 ? "/zarr.json" : "/.zarray"), {}, usual_size});
    if (root_.version == 2) batch.push_back({path + "/.zattrs", {}, usual_size});
  }
  store_.expect(batch);
}

const Node* Hierarchy::consolidated(const std::string& path) const {
  const auto found = consolidated_.find(path);
  return found == consolidated_.end() ? nullptr : &found->second;
}

void Hierarchy::walk(const Node& group, Nodes& found, MetadataBudget& budget) const {
  check_count(std::ranges::count(group.prefix(), '/'), deepest_nesting, "nested group");
  std::vector<std::string> paths;
  for (const std::string& name : store_.list(group.prefix())) {
    if (name.ends_with('/')) paths.push_back(group.prefix() + name.substr(0, name.size() - 1));
  }
  expect(paths);
  for (const std::string& path : paths) {
    const std::optional<Node> node = read(path, budget);
    if (!node) continue;
    found.emplace(node->path, *node);
    check_count(std::ssize(found), most_variables, "variable");
    if (!node->is_array) walk(*node, found, budget);
  }
}

std::vector<Node> Hierarchy::arrays() const {
  if (root_.is_array) return {root_};
  Nodes nodes = consolidated_;
  MetadataBudget budget;
  if (nodes.empty()) walk(root_, nodes, budget);
  std::vector<Node> found;
  for (auto& [path, node] : nodes) {
    if (node.is_array) found.push_back(std::move(node));
  }
  return found;
}

}  // namespace eofkit::io::zarr
