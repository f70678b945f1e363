// Masking values as they are read, and watching them for numbers that pass for data and are none.
#pragma once

#include <map>
#include <span>

#include <cereal/types/map.hpp>
#include <cereal/types/tuple.hpp>

#include "cf/extremes.hpp"
#include "dataset/catalog/field.hpp"

namespace eofkit::load {

/// One for each reading thread. It works on values while they are in the core's own cache, so it costs no
/// pass over memory.
class Screen {
 public:
  /// What a rank holds for each file and thread, at most.
  static constexpr double bytes_per_file = 1600;

  /// A read's values lie as lines × steps × the points of a line.
  struct Read {
    Index file = 0;
    Range steps;  ///< In that file.
    Index lines = 1;
    Index absent_zeros = 0;
    bool is_all_selected = true;  ///< Otherwise the caller hands those that are to `note`.
  };

  /// Refers to `files`, which say how one variable is stored.
  explicit Screen(std::span<const dataset::SourceFile> files) : files_(files) {}

  /// Replaces missing numbers by NaN, as `cf::mask` does.
  template <class Value>
  void mask(const Read& read, std::span<Value> stored);
  /// For numbers that are masked already.
  template <class Value>
  void note(Index file, std::span<const Value> stored);

  void merge(const Screen& other);
  /// One for the same files that has seen nothing.
  [[nodiscard]] Screen blank() const { return Screen(files_); }
  /// Leaves this blank.
  [[nodiscard]] Screen take() { return std::exchange(*this, blank()); }
  /// Checkpoints hold these bytes.
  void serialize(auto& archive) { archive(tallies_, zeros_); }

  /// Collective. Unless `input` says to trust the values, throws an input error for an undeclared marker, a
  /// valid range that cuts into the data, or zeros that stand for lost data. Returns whether any value is
  /// valid.
  bool check(const parallel::Communicator& comm, const std::string& variable, const spec::Input& input) const;

 private:
  /// For the files of one type and packing.
  struct Tally {
    cf::Extremes valid;
    cf::Tail cut;  ///< Of the numbers outside the valid range, as is the count.
    Index cut_values = 0;
    Index absent_zeros = 0;
    Index steps = 0;  ///< Summed over the reads.

    void merge(const Tally& other);
  };

  /// The steps of one file that hold zeros, and other values.
  struct Zeros {
    Index first = std::numeric_limits<Index>::max();
    Index last = -1;
    Index last_other = -1;

    void merge(const Zeros& other);
  };

  using Kind = std::tuple<ValueType, double, double>;

  [[nodiscard]] static Kind kind_of(const dataset::SourceFile& file);
  void check_tally(const Tally& tally, Index file, const std::string& variable,
                   const spec::Input& input) const;
  void check_constant_files(const std::map<Kind, Tally>& tallies, const std::string& variable) const;
  void check_ends(std::span<const Zeros> zeros, const std::map<Kind, Tally>& tallies,
                  const std::string& variable) const;

  std::span<const dataset::SourceFile> files_;
  std::map<Kind, Tally> tallies_;
  std::map<Index, Zeros> zeros_;  ///< By file.
};

}  // namespace eofkit::load
