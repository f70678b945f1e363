// The NetCDF result of a method, which declares each variable once, by its name and with its values.
#pragma once

#include <map>

#include "core/journal.hpp"
#include "linalg/dense.hpp"
#include "results/axes/grid_set.hpp"
#include "results/axes/sample_axes.hpp"
#include "results/writers/shared_output.hpp"

namespace eofkit::results {

struct Output {
  std::string name;
  std::string long_name;
  std::string units;
  std::vector<Dimension> dimensions;  ///< Besides those of the samples or the grid.
  ValueType type = ValueType::float64;
  std::optional<Index> levels_of;  ///< A grid whose levels, if it has several, are one more dimension.
};

/// The coordinates of the samples and the grids come from the input, under names that keep clear of those
/// declared. The file has them first, and then the variables in the order of their declaration.
class ResultFile {
 public:
  /// Gives one map's values at some of this rank's points, with NaN for missing.
  using Picker = std::function<void(Index map, std::span<const Index> own, std::span<double> values)>;
  /// The same for some maps of several variables at once, with a column for each variable of each map in
  /// turn.
  using JointPicker = std::function<void(Range maps, std::span<const Index> own, linalg::View values)>;
  /// Gives all of one map's values in a box of its grid, with NaN for missing.
  using Copier = std::function<std::vector<double>(Index map, const Box& box)>;

  /// `samples` is the timeline of `source`, or one made from it. Fields and timelines must outlive this.
  ResultFile(const dataset::Field& source, const dataset::Timeline& samples, std::string title,
             Attributes provenance)
      : samplings_{{&source, &samples, ""}}, title_(std::move(title)), provenance_(std::move(provenance)) {}

  /// On every rank. More axes for series, whose names get the suffix where they collide with the first ones.
  /// Returns their number.
  Index add_sample_axes(const dataset::Field& source, const dataset::Timeline& samples, std::string suffix);
  /// On every rank. The grids that follow are of another input, so they share no coordinates with those so
  /// far, and get the suffix where names collide. Returns the number of the next.
  Index set_later_grids_apart(std::string suffix);

  /// On every rank, both. Grids are numbered from 0, and `places` are those of this rank's points on one.
  void add_grid(const dataset::Field& field, std::string name, std::vector<Index> places);
  /// A map for each entry of the dimensions, which come before the grid's. No rank holds a whole one.
  Attributes& add_maps(Index grid, Output output, Picker pick);
  /// The same for variables with equal dimensions that cost less when worked out together, a few points of
  /// many maps at a time. Returns the attributes of the first.
  Attributes& add_joint_maps(Index grid, std::vector<Output> outputs, JointPicker pick);
  /// The same for maps that any rank can fetch, such as those of another file.
  Attributes& add_copied_maps(Index grid, Output output, Copier copy);

  /// These count on rank 0 only. Values are row-major. Further attributes can be set on the result.
  Attributes& add_table(Output output, std::vector<double> values);
  /// A row for each sample. If it has a `_FillValue`, that replaces NaN.
  Attributes& add_series(Output output, std::vector<double> rows, Index sample_axes = 0);
  /// A dimension, with a coordinate that counts from 1.
  Dimension add_numbered(const Dimension& dimension, const std::string& long_name);

  [[nodiscard]] bool declares(std::string_view name) const;
  /// For grids from a file that gave their names this suffix, which they have no need of here.
  void shed_suffix_of_grids(std::string suffix) { shed_suffix_ = std::move(suffix); }
  /// Keeps the input's coordinates clear of a name that readers look for, though this file may lack it.
  void reserve(std::string name) { reserved_.push_back(std::move(name)); }
  /// For grids that are not from the files of the samples, where one name may mean two things.
  void keep_grids_clear_of_samples() { are_grids_foreign_ = true; }

  /// Collective. `file` is null except on rank 0. Returns how many ranks wrote maps.
  Index write(const parallel::Communicator& comm, const io::StagedFile* file, const Journal& journal) &&;

 private:
  enum class Kind : std::uint8_t { table, series, maps };

  struct Entry {
    Kind kind;
    Output output;
    std::vector<double> values;
    Index grid = -1;  ///< This and the picker are for maps.
    Picker pick;
    Attributes attributes;
    Copier copy;  ///< In place of the picker.
    Index sample_axes = 0;
    JointPicker pick_jointly;  ///< For this entry and those that follow,
    Index joined = 0;          ///< so many in all.
  };

  struct Samples {
    const dataset::Field* source;
    const dataset::Timeline* timeline;
    std::string suffix;
  };

  struct Grid {
    const dataset::Field& field;
    std::string name;
    std::vector<Index> places;
  };

  [[nodiscard]] std::vector<std::string> declared_names() const;
  [[nodiscard]] static Variable variable_of(const Entry& entry, std::span<const SampleAxes> series,
                                            const GridSet& grids);
  [[nodiscard]] Contents take_contents(std::span<const SampleAxes> series, const GridSet& grids);

  std::vector<Samples> samplings_;
  std::string title_;
  Attributes provenance_;
  std::vector<std::string> reserved_;
  bool are_grids_foreign_ = false;
  std::string shed_suffix_;
  std::vector<Grid> grids_;
  std::map<std::size_t, std::string> grids_apart_;  ///< The suffix, by the first grid that has it.
  std::deque<Entry> entries_;
};

}  // namespace eofkit::results
