#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "dataset/catalog/selected_variable.hpp"
#include "load/plan/cropping.hpp"
#include "load/read/screen.hpp"

namespace eofkit::load {

/// What the plans need to know about a variable.
[[nodiscard]] plan::SourceLayout layout_of(const dataset::SelectedVariable& variable);
/// It refers to the variable, on whose grid the layout is. Every rank must ask for the same, since the
/// refusal of a very long axis is taken to be shared.
[[nodiscard]] plan::Cropping cropping_of(const dataset::SelectedVariable& variable,
                                         const plan::SourceLayout& layout);
[[nodiscard]] inline plan::Cropping cropping_of(const dataset::SelectedVariable& variable) {
  return cropping_of(variable, layout_of(variable));
}
/// The file's chunks if they are read whole, and otherwise nothing.
[[nodiscard]] Shape units_of(const dataset::SourceFile& file);

/// A variable's array in each file, and what its readers have found there. Files are opened on demand and
/// only the last few stay open, so any number can be read under a low limit on descriptors.
class OpenVariable {
 public:
  struct Findings {
    Screen screen;
    io::ReadCounts counts;
  };

  /// `first`, if given, is the first file's array, already open.
  explicit OpenVariable(dataset::SelectedVariable variable, std::shared_ptr<const io::Array> first = nullptr);

  [[nodiscard]] const dataset::SelectedVariable& variable() const { return variable_; }
  /// Whether any of its files is on a server.
  [[nodiscard]] bool is_remote() const { return is_remote_; }
  /// Threads may call these three at once, and nothing else. A file is opened `early` to announce its reads.
  [[nodiscard]] std::shared_ptr<const io::Array> array(Index file, bool is_early = false);
  [[nodiscard]] bool is_too_early_for(Index file) const { return file > in_use_ + files_ahead_; }
  void close_files() {
    const std::scoped_lock lock(mutex_);
    recent_.clear();
  }
  /// For reads in no order, before the first: so many files stay open, in place of the last few.
  void keep_open(Index files) { most_open_ = files; }
  /// How many times a file has been opened.
  [[nodiscard]] Index opens() const { return opens_; }

  /// Where one more reader keeps what it finds.
  [[nodiscard]] Findings& add_reader() { return findings_.emplace_back(Findings{Screen(variable_.files())}); }
  [[nodiscard]] Findings& last_reader() { return findings_.back(); }
  /// So that values that are read again count once. The readers so far must be gone.
  void forget_readers() { findings_.clear(); }
  /// All that this rank's readers have found, which then start afresh.
  [[nodiscard]] Findings take_findings();
  /// Of this rank's readers.
  [[nodiscard]] io::ReadCounts counts() const;
  /// Collective. Judges the values that they have read, as `Screen::check` does.
  bool check_values(const parallel::Communicator& comm) const;

 private:
  struct Entry {
    Index file;
    std::shared_ptr<const io::Array> array;
  };

  dataset::SelectedVariable variable_;
  bool is_remote_;
  Index files_ahead_;
  Index most_open_;
  std::atomic<Index> in_use_ = 0;  ///< The file that was last read.
  std::mutex mutex_;
  std::deque<Entry> recent_;
  Index opens_ = 0;
  std::deque<Findings> findings_;
};

/// What the libraries hold for the open files of a variable with this many.
[[nodiscard]] double open_files_bytes(Index files);

}  // namespace eofkit::load
