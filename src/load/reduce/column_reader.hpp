#pragma once

#include <map>

#include "dataset/grid/cell_values.hpp"
#include "load/read/tile_reader.hpp"
#include "load/reduce/chains_stage.hpp"
#include "load/reduce/column_source.hpp"
#include "load/reduce/reader_findings.hpp"

namespace eofkit::load {

/// The files and the transforms of a column source during a pass, and what its readers have found.
class OpenColumns {
 public:
  /// `first`, if given, is the first file's array, already open.
  explicit OpenColumns(const ColumnSource& column_source, std::shared_ptr<const io::Array> first = nullptr);

  /// For one thread. Readers are made one at a time, and do not outlive this. Any `findings` are pointed at
  /// its own.
  template <class Value>
  [[nodiscard]] std::unique_ptr<TileSource<Value>> reader(ReaderFindings* findings = nullptr);

  [[nodiscard]] const ColumnSource& column_source() const { return column_source_; }

  [[nodiscard]] Index opens() const;
  [[nodiscard]] io::ReadCounts counts() const;
  /// For a reduction.
  [[nodiscard]] const StepFindings& steps() const { return steps_; }
  /// So that values that are read again count once. The readers so far must be gone.
  void forget_readers();

  /// Collective. Judges the values of the source and of the operands, as `Screen::check` does, and returns
  /// whether any of the source's is valid.
  bool check_values(const parallel::Communicator& comm) const;
  /// Collective, once all is read. Why the transforms need it to be read once more, if they do.
  [[nodiscard]] std::vector<std::string> reasons_to_reread(const parallel::Communicator& comm) const;

 private:
  template <class Value>
  [[nodiscard]] std::unique_ptr<TileSource<Value>> make_reader(std::vector<transform::MapStage*>& stages);
  [[nodiscard]] std::unique_ptr<transform::MapStage> maps_of(const transform::Operand& operand);
  /// Of the field, or of its chains.
  [[nodiscard]] std::size_t sources() const {
    return std::max<std::size_t>(1, column_source_.chains().size());
  }

  const ColumnSource& column_source_;
  std::deque<OpenVariable> fields_;  ///< The sources, and then the operands that vary in time.
  std::map<const transform::Operand*, OpenVariable*> varying_;
  std::map<const transform::Operand*, dataset::CellValues> constant_;
  std::vector<transform::OpenTransform> transforms_;  ///< Chain after chain.
  StepFindings steps_;
};

}  // namespace eofkit::load
