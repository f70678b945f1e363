#include "dataset/saved/collection.hpp"

#include <set>

#include "core/text.hpp"
#include "dataset/saved/listed_files.hpp"
#include "dataset/saved/survey.hpp"
#include "io/bytes/stamp.hpp"

namespace eofkit::dataset {
namespace {

using io::catalog::Contents;
using io::catalog::Draft;

/// Rank 0 holds the index as a draft, as text and decoded.
constexpr Index copies_of_index = 4;
/// For a file's name, and its header while the variables are joined.
constexpr Index memory_per_file = 2 * kibibyte;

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

void check_room(const Draft& draft, Index files, Index spare) {
  if (copies_of_index * draft.bytes() + files * memory_per_file <= spare) return;
  throw input_error(
      "a catalog of these {} needs more than the {} of memory that a rank has left. Raise <memory>, or write "
      "several catalogs.",
      counted(files, "file"), byte_size(real(std::max<Index>(spare, 0))));
}

/// Returns whether the file had to be read.
bool add_file(const std::string& name, const KnownFiles& known, Draft& draft) {
  const std::string stamp = io::lasting_stamp_of(name);
  if (stamp.empty()) throw input_error("{}: there is no such file. Restore it, or leave it out.", name);
  if (const auto found = known.find(name); found != known.end()) {
    const auto& [contents, number] = found->second;
    if (io::catalog::Entry entry = contents->entry(number); entry.stamp == stamp) {
      about(contents->name(), [&, &from = contents] { draft.adopt(std::move(entry), from); });
      return false;
    }
  }
  survey_file(name, stamp, false, draft);
  return true;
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

Collection collect_files(const parallel::Communicator& comm, std::span<const std::string> inputs,
                         const std::string& output, Index spare, Journal& journal) {
  Collection collection;
  std::string own = comm.agree([&] {
    KnownFiles known;
    const std::shared_ptr<const Contents> earlier = earlier_catalog(output);
    if (earlier) add_known(earlier, known);
    const std::vector<std::string> names = list_files(inputs, known);
    if (earlier && comm.is_root()) note_dropped(*earlier, names, journal);
    collection.files = std::ssize(names);

    Draft draft;
    const Range share = even_share(collection.files, comm.size(), comm.rank());
    for (Index i = share.begin; i < share.end; ++i) {
      journal.progress("opening", real(i - share.begin) / real(share.size()));
      collection.files_read += add_file(names[i], known, draft) ? 1 : 0;
      check_room(draft, collection.files, spare);
    }
    return draft.text("");
  });
  collection.files_read = comm.sum(collection.files_read);

  Merger merger;
  for (int rank = 0; rank < comm.size(); ++rank) {
    std::string share;
    if (rank == comm.rank()) share.swap(own);
    comm.broadcast(share, rank);
    comm.from_root([&] {
      merger.add(std::make_shared<const Contents>(std::move(share)));
      check_room(merger.draft, collection.files, spare);
    });
  }
  comm.from_root([&] { collection.index = merger.draft.text(io::catalog::folder_of(output)); });
  return collection;
}

}  // namespace eofkit::dataset
