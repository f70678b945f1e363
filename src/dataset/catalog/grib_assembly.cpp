#include "dataset/catalog/grib_assembly.hpp"

#include <deque>
#include <set>

#include <cereal/types/map.hpp>

#include "core/text.hpp"
#include "dataset/saved/listed_files.hpp"
#include "dataset/saved/saved_messages.hpp"
#include "io/bytes/names.hpp"
#include "io/catalog/saved_file.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/grib/file.hpp"
#include "io/formats/grib/scan.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::dataset {
namespace {

namespace grib = io::grib;

/// Each message costs a server's round trip, so many more threads than cores wait for those.
constexpr int scanners_of_urls = 16;

std::vector<std::string> grib_keys_for(const spec::Input& input) {
  grib::Inventory inventory;
  inventory.keys = grib::usual_keys();
  for (const grib::Condition& condition : input.grib_keys) {
    if (!inventory.has(grib::key_of(condition))) inventory.keys.push_back(grib::key_of(condition));
  }
  return std::move(inventory.keys);
}

/// Every rank holds each record, and while they are gathered and joined, three copies more.
void check_room_for(const std::vector<grib::Findings>& own, const Assembly& assembly) {
  constexpr Index negligible = 32 * mebibyte;  // The plan of memory has the last word on that.
  Index records = 0;
  for (const grib::Findings& findings : own) records += std::ssize(findings.inventory.records);
  records = assembly.comm.sum(records);
  if (const Index bytes = 4 * records * bytes_of<grib::Record>; bytes > std::max(assembly.spare, negligible))
    throw parallel::SharedError(
        input_error("listing {} takes {} on each rank. Raise <memory>, or name fewer files.",
                    counted(records, "GRIB message"), byte_size(real(bytes))));
}

}  // namespace

std::vector<std::string> grib_files_among(const std::vector<std::string>& paths,
                                          const parallel::Communicator& comm) {
  return comm.from_root([&] {
    std::map<const io::Format*, bool> is_grib;  // By the format that the suffix suggests.
    std::vector<std::string> found;
    for (const std::string& path : paths) {
      if (io::Mount::find(path)) continue;
      const auto [sort, is_new] = is_grib.try_emplace(io::format_by_name(path));
      if (is_new) sort->second = about(path, [&] { return io::format_of(path) == &io::grib_format; });
      if (sort->second) found.push_back(path);
    }
    return found;
  });
}

grib::Inventory scan_grib(const std::vector<std::string>& paths, const Assembly& assembly) {
  const parallel::Communicator& comm = assembly.comm;
  std::optional<parallel::ThreadPool> waiting;
  parallel::ThreadPool& pool = io::is_url(paths.front()) && assembly.pool.size() < scanners_of_urls
                                   ? waiting.emplace(scanners_of_urls)
                                   : assembly.pool;
  const Index files = std::ssize(paths);
  const Index pieces = ceil_div(2 * comm.sum<Index>(pool.size()), files);
  const std::vector<std::string> keys = grib_keys_for(assembly.input);
  std::deque<grib::Scanner> scanners;
  for (int worker = 0; worker < pool.size(); ++worker) scanners.emplace_back(keys);
  const auto scan = [&](Index task, int worker, parallel::Mailbox& /*mailbox*/) {
    const Index number = parallel::dealt_number(comm, task);
    const std::string& path = paths[number % files];
    about(path,
          [&] { scanners[worker].scan(*io::open_bytes(path), number % files, number / files, pieces); });
  };
  parallel::run_tasks(comm, pool,
                      {.count = parallel::dealt_count(comm, files * pieces),
                       .threads = pool.size(),
                       .activity = "scanning",
                       .run = scan},
                      assembly.journal);

  std::vector<grib::Findings> own;
  for (grib::Scanner& scanner : scanners) own.push_back(std::move(scanner).take());
  scanners.clear();
  check_room_for(own, assembly);
  std::vector<grib::Findings> all;
  for (std::vector<grib::Findings>& of_rank : comm.all_gather(std::exchange(own, {})))
    std::ranges::move(of_rank, std::back_inserter(all));
  return comm.agree([&] { return grib::join_findings(paths, std::move(all), assembly.journal); });
}

void mount_grib(grib::Inventory inventory, InputFiles& files, const Assembly& assembly) {
  const spec::Input& input = assembly.input;
  const std::vector<std::string> paths = inventory.files;
  if (!std::ranges::all_of(input.grib_keys,
                           [&](const auto& one) { return inventory.has(grib::key_of(one)); }))
    inventory = scan_grib(paths, assembly);
  // It must not be taken for a path or a URL.
  const std::string name = unmounted_name(
      paths.size() == 1 ? "GRIB file " + paths[0]
                        : fmt::format("GRIB files {} and {} more", paths[0], paths.size() - 1));
  assembly.comm.agree([&] {
    about(name, [&] { grib::keep_chosen(inventory, input.grib_keys, input.variables); });
    auto file = std::make_shared<const grib::Collection>(
        std::move(inventory), grib::Choices{input.variables, input.accumulations, input.overlap, true},
        open_checked);
    for (const std::string& notice : file->notices()) assembly.journal.notice("{}: {}", name, notice);
    files.mounts.push_back(
        std::make_shared<const io::Mount>(name, std::move(file), io::Mount::Origin{"GRIB", paths}));
  });
  const std::set<std::string_view> parts(paths.begin(), paths.end());
  std::erase_if(files.data, [&](const std::string& path) { return parts.contains(path); });
  files.data.insert(files.data.begin(), name);
  append(files.parts, paths);
}

void assemble_grib(InputFiles& files, const Assembly& assembly) {
  const std::vector<std::string> paths = grib_files_among(files.data, assembly.comm);
  const std::set<std::string_view> unlisted(paths.begin(), paths.end());
  std::vector<GribFile> all;
  for (const std::string& path : files.data) {
    const auto saved = io::catalog::SavedFile::find(path);
    if (saved && saved->is_grib()) all.push_back({path, &saved->contents(), saved->number()});
    if (unlisted.contains(path)) all.push_back({path});
  }
  if (all.size() > paths.size()) return mount_grib(gather_messages(all, assembly), files, assembly);
  if (!paths.empty()) return mount_grib(scan_grib(paths, assembly), files, assembly);
  const auto is_grib = [](const std::string& path) { return io::Mount::origin_of(path).format == "GRIB"; };
  if ((!assembly.input.grib_keys.empty() || assembly.input.accumulations != Accumulations::error) &&
      std::ranges::none_of(files.data, is_grib))
    throw parallel::SharedError(
        input_error("<grib> and <accumulations> are for GRIB, and no input is. Leave them out."));
}

}  // namespace eofkit::dataset
