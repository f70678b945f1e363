#include "dataset/saved/collection.hpp"

#include <set>

#include "core/text.hpp"
#include "dataset/catalog/grib_assembly.hpp"
#include "dataset/saved/listed_files.hpp"
#include "dataset/saved/saved_messages.hpp"
#include "dataset/saved/survey.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/stamp.hpp"
#include "io/remote/network.hpp"

namespace eofkit::dataset {
namespace {

using io::catalog::Contents;
using io::catalog::Draft;

/// Rank 0 holds the index as a draft, as text and decoded.
constexpr Index copies_of_index = 4;
/// For a file's name, and its header while the variables are joined.
constexpr Index memory_per_file = 2 * kibibyte;
/// For a step, while they are put in order and written.
constexpr Index memory_per_time = 192;

/// So many threads wait for a server's stamps.
constexpr int askers_of_stamps = 16;

/// The files that earlier catalogs have, by name.
using KnownFiles = std::unordered_map<std::string, std::pair<std::shared_ptr<const Contents>, Index>>;

void add_known(const std::shared_ptr<const Contents>& contents, KnownFiles& known) {
  for (Index i = 0; i < contents->size(); ++i) known.try_emplace(contents->file_name(i), contents, i);
}

/// The lasting names of the files, each once.
std::vector<std::string> list_files(std::span<const std::string> inputs, KnownFiles& known) {
  std::vector<std::string> names;
  for (const std::string& input : inputs) {
    const std::shared_ptr<const Contents> contents = open_catalog(input);
    if (!contents) names.push_back(io::catalog::lasting_name(input));
    for (Index i = 0; contents && i < contents->size(); ++i) names.push_back(contents->file_name(i));
    if (contents) add_known(contents, known);
  }
  std::set<std::string_view> listed;
  std::vector<bool> is_first;
  for (const std::string& name : names) is_first.push_back(listed.insert(name).second);
  keep_flagged(names, is_first);
  return names;
}

/// Null if there is no file, or an empty one. No other file than a catalog is replaced.
std::shared_ptr<const Contents> earlier_catalog(const std::string& output) {
  const std::shared_ptr<const io::ByteSource> bytes = io::open_bytes(output);
  if (bytes->lasting_stamp().empty() || bytes->size() == 0) return nullptr;
  if (std::shared_ptr<const Contents> contents = open_catalog(output)) return contents;
  throw input_error("{}: this exists and is not a catalog, so it is not replaced. Choose another name.",
                    output);
}

void note_dropped(const Contents& earlier, std::span<const std::string> names, Journal& journal) {
  const std::set<std::string_view> listed(names.begin(), names.end());
  std::vector<std::string> dropped;
  for (Index i = 0; i < earlier.size(); ++i) {
    if (std::string name = earlier.file_name(i); !listed.contains(name)) dropped.push_back(std::move(name));
  }
  if (dropped.empty()) return;
  journal.notice("{} had {} that the inputs lack, such as {}. It no longer lists {}.", earlier.name(),
                 counted(std::ssize(dropped), "file"), dropped[0], dropped.size() == 1 ? "that" : "those");
}

double memory_for(double index_bytes, double times, Index files) {
  return copies_of_index * index_bytes + memory_per_time * times + real(files * memory_per_file);
}

/// Collective.
std::vector<std::string> stamps_of(const std::vector<std::string>& names,
                                   const parallel::Communicator& comm) {
  const Range share = even_share(std::ssize(names), comm.size(), comm.rank());
  std::vector<std::string> own(share.size());
  comm.agree([&] {
    parallel::ThreadPool pool(std::ranges::any_of(names, io::is_url) ? askers_of_stamps : 1);
    pool.share(share.size(), [&](Range part, int /*worker*/) {
      for (Index i = part.begin; i < part.end; ++i) {
        const std::string& name = names[share.begin + i];
        own[i] = about(name, [&] { return io::lasting_stamp_of(name); });
        if (own[i].empty())
          throw input_error("{}: there is no such file. Restore it, or leave it out.", name);
      }
    });
  });
  std::vector<std::string> all;
  for (const std::vector<std::string>& of_rank : comm.all_gather(own)) append(all, of_rank);
  return all;
}

/// The inputs as they are now.
struct Listing {
  std::vector<std::string> names;
  std::vector<std::string> stamps;
  KnownFiles unchanged;
};

/// Collective.
Listing list_inputs(std::span<const std::string> inputs, const std::string& output,
                    const Assembly& assembly) {
  Listing listing;
  KnownFiles known;
  assembly.comm.agree([&] {
    const std::shared_ptr<const Contents> earlier = earlier_catalog(output);
    if (earlier) add_known(earlier, known);
    listing.names = list_files(inputs, known);
    if (const auto local = std::ranges::find_if_not(listing.names, io::is_url);
        local != listing.names.end() && io::is_url(output))
      throw input_error(
          "{}: a catalog on a server cannot list the local file {}. Upload the files first, and name them "
          "there.",
          output, *local);
    if (earlier && assembly.comm.is_root()) note_dropped(*earlier, listing.names, assembly.journal);
  });
  listing.stamps = stamps_of(listing.names, assembly.comm);
  assembly.comm.agree([&] {
    for (std::size_t i = 0; i < listing.names.size(); ++i) {
      auto node = known.extract(listing.names[i]);
      if (node && node.mapped().first->entry(node.mapped().second).stamp == listing.stamps[i])
        listing.unchanged.insert(std::move(node));
    }
  });
  return listing;
}

/// Collective. Moves the GRIB files out of the listing, with their stamps.
std::vector<GribFile> take_grib_files(Listing& listing, std::vector<std::string>& stamps,
                                      const parallel::Communicator& comm) {
  std::vector<std::string> unknown = listing.names;
  std::erase_if(unknown, [&](const std::string& name) { return listing.unchanged.contains(name); });
  const std::vector<std::string> to_scan = sorted_distinct(grib_files_among(unknown, comm));
  std::vector<GribFile> files;
  std::vector<bool> stays;
  for (const std::string& name : listing.names) {
    GribFile file{name};
    if (const auto known = listing.unchanged.find(name); known != listing.unchanged.end())
      file = {name, known->second.first.get(), known->second.second};
    const bool is_grib = file.contents != nullptr ? file.contents->is_grib(file.number)
                                                  : std::ranges::binary_search(to_scan, name);
    if (is_grib) {
      files.push_back(std::move(file));
      stamps.push_back(listing.stamps[stays.size()]);
    }
    stays.push_back(!is_grib);
  }
  keep_flagged(listing.names, stays);
  keep_flagged(listing.stamps, stays);
  return files;
}

struct Share {
  std::string index;
  double first_bytes = 0;  ///< Of the first file's entry, with what the files have in common.
  double other_bytes = 0;  ///< If they outgrew the memory, there is no index and this is a forecast.
  double times = 0;        ///< Likewise.
};

/// Of this rank's files.
Share survey_share(const Listing& listing, const Assembly& assembly) {
  constexpr Index least_sample = 16;
  constexpr double forecast_margin = 1.1;
  Draft draft;
  Index first_bytes = 0;
  Index times = 0;
  const Index files = std::ssize(listing.names);
  const Range share = even_share(files, assembly.comm.size(), assembly.comm.rank());
  for (Index i = share.begin; i < share.end; ++i) {
    assembly.journal.progress("opening", real(i - share.begin) / real(share.size()));
    io::remote::expect_headers(i - share.begin, share.size(), [&](Index next) {
      const std::string& name = listing.names[share.begin + next];
      return listing.unchanged.contains(name) ? "" : name;
    });
    if (const auto known = listing.unchanged.find(listing.names[i]); known != listing.unchanged.end()) {
      const std::shared_ptr<const Contents>& contents = known->second.first;
      about(contents->name(), [&] {
        io::catalog::Entry entry = contents->entry(known->second.second);
        times += times_in(entry);
        draft.adopt(std::move(entry), contents);
      });
    } else {
      times += survey_file(listing.names[i], listing.stamps[i], i == 0, draft);
    }
    const Index others = i - share.begin;
    if (others == 0) first_bytes = draft.bytes();
    if (others >= least_sample &&
        memory_for(real(draft.bytes()), real(times), files) > real(assembly.spare)) {
      const double scale = forecast_margin * real(share.size()) / real(others);
      return {"", real(first_bytes), scale * real(draft.bytes() - first_bytes), scale * real(times)};
    }
  }
  return {draft.text(""), real(first_bytes), real(draft.bytes() - first_bytes), real(times)};
}

/// Joins the ranks' shares in order, and makes the first file with each set of variables a leading one.
class Merger {
 public:
  void add(const std::shared_ptr<const Contents>& share) {
    std::set<Index> forms;
    for (Index i = 0; i < share->size(); ++i) {
      io::catalog::Entry entry = share->entry(i);
      const bool leads = forms.insert(entry.form).second && is_new(share->form(entry.form)->schema);
      if (leads && !entry.is_leading) {
        survey_file(entry.name, entry.stamp, true, draft);
        continue;
      }
      if (!leads) {
        entry.is_leading = false;
        entry.grid.clear();
        entry.global_attributes.clear();
      }
      draft.adopt(std::move(entry), share);
    }
  }

  Draft draft;

 private:
  bool is_new(const Schema& schema) {
    std::set<std::string> names;
    for (const Variable& variable : schema.variables) names.insert(variable.name);
    return variable_sets_.insert(std::move(names)).second;
  }

  std::set<std::set<std::string>> variable_sets_;
};

}  // namespace

Collection collect_files(std::span<const std::string> inputs, const std::string& output,
                         const Assembly& assembly, const std::function<void(double)>& require_memory) {
  const parallel::Communicator& comm = assembly.comm;
  Listing listing = list_inputs(inputs, output, assembly);
  Collection collection{.files = std::ssize(listing.names)};
  collection.files_read = collection.files - std::ssize(listing.unchanged);
  std::vector<std::string> grib_stamps;
  const std::vector<GribFile> grib_files = take_grib_files(listing, grib_stamps, comm);
  Share own = comm.agree([&] { return survey_share(listing, assembly); });
  const double first_bytes = comm.reduced(own.first_bytes, parallel::Reduce::max);
  const double times = comm.sum(own.times);
  require_memory(memory_for(first_bytes + comm.sum(own.other_bytes), times, collection.files));

  Merger merger;
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::string share;
    if (rank == comm.rank()) share.swap(own.index);
    comm.broadcast(share, rank);
    const Index bytes = comm.from_root([&] {
      merger.add(std::make_shared<const Contents>(std::move(share)));
      return merger.draft.bytes();
    });
    require_memory(memory_for(real(bytes), times, collection.files));
  }
  const io::grib::Inventory messages = gather_messages(grib_files, assembly);
  comm.from_root([&] {
    add_messages(messages, grib_stamps, merger.draft);
    collection.index = merger.draft.text(io::catalog::folder_of(output));
  });
  return collection;
}

}  // namespace eofkit::dataset
