// The columns that a field's rows are read into, and how they are cut for reading.
#pragma once

#include "load/plan/tiling.hpp"
#include "load/read/value_code.hpp"
#include "transform/sampling.hpp"
#include "transform/transformed_field.hpp"

namespace eofkit::load {

/// A part is one step, or if that makes rows shorter, all steps that a season and the climatology treat
/// alike. The same for all variables of an analysis.
struct Parts {
  Parts() = default;
  explicit Parts(Index steps) : count(steps), of_step(offsets_of({0, steps})) {}
  Parts(const transform::Sampling& sampling, bool may_pool);

  Index count = 0;
  Index width = 1;             ///< Columns for each: 1 for a step, or else as `cf::pool` lays them out.
  std::vector<Index> of_step;  ///< Parts are numbered in the order of their first steps.
  std::vector<double> whole;   ///< For each pool, the steps that it needs for its mean to hold no cycle.

  [[nodiscard]] bool are_pooled() const { return width > 1; }
};

/// Either a field as it is stored, or what its steps reduce to. It refers to its arguments.
class ColumnSource {
 public:
  /// How the files of one grid are reduced. Most fields have only one.
  struct Chain {
    const transform::TransformedField* transformed = nullptr;
    Range columns;                          ///< Among the source's.
    std::vector<transform::Reach> reaches;  ///< Of its source, and then of each transform.
  };

  explicit ColumnSource(const dataset::Field& field);
  /// `steps` are the field's, or those of its source. Values are held in `value_size` bytes.
  ColumnSource(const transform::TransformedField& transformed, const transform::Steps& steps,
               const Parts& parts, Index value_size);

  [[nodiscard]] const dataset::Field& source() const { return *source_; }
  /// That on whose grid the columns are.
  [[nodiscard]] const dataset::Field& field() const {
    return reduction_ == nullptr ? *source_ : reduction_->field();
  }
  /// Of its steps.
  [[nodiscard]] const dataset::Timeline& timeline() const {
    return reduction_ == nullptr ? source_->timeline : steps_->timeline;
  }
  /// Null if the columns are the source's own, and are not yet unpacked.
  [[nodiscard]] const transform::TransformedField* reduction() const { return reduction_; }
  [[nodiscard]] const plan::SourceLayout& layout() const { return layout_; }
  [[nodiscard]] Index points() const { return field().selected_points; }
  [[nodiscard]] Index columns() const { return layout_.columns(); }
  [[nodiscard]] Index first_column_of(Index part) const;
  /// The narrowest that holds its columns exactly.
  [[nodiscard]] ValueCode code() const {
    return reduction_ == nullptr ? ValueCode(*source_, layout_.value_size) : ValueCode(layout_.value_size);
  }
  /// What is left to undo of a column's numbers.
  [[nodiscard]] cf::Packing packing_of(Index column) const {
    return reduction_ == nullptr ? source_->file_at(column).encoding.packing : cf::Packing();
  }
  [[nodiscard]] const transform::TransformedField& transformed() const { return *transformed_; }
  /// From a flag for each of the column source's steps, whether any is set within each of the field's.
  [[nodiscard]] std::vector<Index> by_step(std::vector<Index> flags) const;

  /// What one thread holds to read tiles of up to this size, with or without a second one to reorder them.
  [[nodiscard]] double reader_bytes(Index tile_bytes, bool reorders = true) const;
  /// What the libraries hold for the open files.
  [[nodiscard]] double open_bytes() const;

  // For a reduction.
  [[nodiscard]] const transform::Steps& steps() const { return *steps_; }
  [[nodiscard]] const Parts& parts() const { return *parts_; }
  [[nodiscard]] std::span<const Chain> chains() const { return chains_; }
  /// The source's columns that make up some columns, in runs that are each one read.
  [[nodiscard]] std::vector<Range> runs_for(Range columns) const;
  [[nodiscard]] Index step_of(Index source_column) const { return step_of_column_[source_column]; }

 private:
  /// Returns the most steps that are in one.
  Index add_chunk_layers(const plan::SourceLayout& stored);
  void add_chain(const transform::TransformedField& transformed);
  [[nodiscard]] const Chain& chain_at(Index source_column) const;
  void lay_out_parts();
  [[nodiscard]] bool continues_run(Range run) const;
  [[nodiscard]] double chain_bytes(const Chain& chain) const;

  const dataset::Field* source_;
  const transform::TransformedField* transformed_ = nullptr;
  const transform::TransformedField* reduction_ = nullptr;
  const transform::Steps* steps_ = nullptr;
  const Parts* parts_ = nullptr;
  plan::SourceLayout layout_;
  std::vector<Chain> chains_;
  std::vector<Index> step_of_column_;
  std::vector<Index> chunk_of_column_;   ///< Ascending, and equal for those that are decoded together.
  std::vector<Index> place_of_part_;     ///< Parts are held in the order of their first columns.
  std::vector<Index> columns_by_place_;  ///< The source's, part after part.
  std::vector<Index> starts_;            ///< Of each place in those, and their end.
};

}  // namespace eofkit::load
