#include "dataset/saved/saved_messages.hpp"

#include "dataset/catalog/grib_assembly.hpp"
#include "io/catalog/packing.hpp"

namespace eofkit::dataset {
namespace {

using io::catalog::Contents;
using io::grib::Inventory;

/// A block is parsed whole, and ends with the file that reaches this.
constexpr Index messages_in_block = 4096;

/// `positions` gives each of the catalog's files one in the inventory, or a negative one to leave it out.
void add_saved(const Contents& contents, std::span<const Index> positions, Inventory& inventory) {
  for (Range run = {0, 0}; run.end < contents.size(); run.begin = run.end) {
    if (!contents.is_grib(run.end++)) continue;
    const auto block_of = [&](Index file) {
      return contents.is_grib(file) ? contents.entry(file).placements : -1;
    };
    const Index block = block_of(run.begin);
    while (run.end < contents.size() && block_of(run.end) == block) ++run.end;
    const std::span own = positions.subspan(run.begin, run.size());
    if (std::ranges::max(own) < 0) continue;
    const std::shared_ptr<const std::string> text = contents.block(block);
    about(contents.name(), [&] {
      const Inventory saved = Inventory::from_json(io::Json::parse(*text));
      io::catalog::check_intact(saved.keys == inventory.keys && saved.files.size() == own.size());
      inventory.add(saved, own);
    });
  }
}

}  // namespace

Inventory gather_messages(std::span<const GribFile> files, const Assembly& assembly) {
  Inventory inventory;
  inventory.keys = io::grib::usual_keys();
  std::vector<std::string> unlisted;
  std::vector<Index> unlisted_positions;
  std::vector<std::pair<const Contents*, std::vector<Index>>> catalogs;  // In the same order on every rank.
  for (const GribFile& file : files) {
    const Index position = std::ssize(inventory.files);
    inventory.files.push_back(file.name);
    if (file.contents == nullptr) {
      unlisted.push_back(file.name);
      unlisted_positions.push_back(position);
      continue;
    }
    auto own = std::ranges::find(catalogs, file.contents, [](const auto& one) { return one.first; });
    if (own == catalogs.end()) own = catalogs.emplace(own, file.contents, Shape(file.contents->size(), -1));
    own->second[file.number] = position;
  }
  assembly.comm.agree([&] {
    for (const auto& [contents, positions] : catalogs) add_saved(*contents, positions, inventory);
  });
  if (!unlisted.empty()) {
    const spec::Input no_choices;
    inventory.add(
        scan_grib(unlisted, {assembly.comm, no_choices, assembly.pool, assembly.spare, {}, assembly.journal}),
        unlisted_positions);
  }
  inventory.sort();
  return inventory;
}

void add_messages(const Inventory& inventory, std::span<const std::string> stamps,
                  io::catalog::Draft& draft) {
  auto next = inventory.records.begin();
  for (Range run = {0, 0}; run.end < std::ssize(stamps); run.begin = run.end) {
    Inventory part;
    part.keys = inventory.keys;
    for (; run.end < std::ssize(stamps) && std::ssize(part.records) < messages_in_block; ++run.end) {
      part.files.push_back(inventory.files[run.end]);
      for (; next != inventory.records.end() && next->file == run.end; ++next) {
        io::grib::Description description = inventory.description_of(*next);
        description.grid = part.add(inventory.grid_of(*next));
        part.records.push_back(*next);
        part.records.back().file -= run.begin;
        part.records.back().description = part.add(description);
      }
    }
    io::catalog::Entry entry{.form = io::catalog::Entry::of_grib,
                             .placements = draft.add_block(part.to_json())};
    for (Index file = run.begin; file < run.end; ++file) {
      entry.name = inventory.files[file];
      entry.stamp = stamps[file];
      draft.add(entry);
    }
  }
}

}  // namespace eofkit::dataset
