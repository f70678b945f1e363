// A step of preparation that works on one map after another, while the field is read.
#pragma once

#include <functional>
#include <memory>

#include "dataset/catalog/field.hpp"

namespace eofkit::transform {

/// Values of a box of a grid, one step at a time. For one thread.
class MapStage {
 public:
  virtual ~MapStage() = default;

  /// `columns` lie in one file of the source, and match consecutive ones in one file of each operand.
  virtual void load(Range columns, const Box& box) = 0;
  /// Advice of a later `load`, which a stage may pass on to its input. False if it is too early for that.
  virtual bool expect(Range /*columns*/, const Box& /*box*/) { return true; }
  /// One of those steps, unpacked, with NaN for missing. The caller may change it, until the next call.
  [[nodiscard]] virtual std::span<double> map(Index column) = 0;

  /// Frees its own buffers, since it will not be used for a while.
  virtual void rest() {}

  /// For a stage that learns things for `reason_to_reread`. Until it is given null, it appends them to
  /// `notes`, from which a later run can `recall` them without the values.
  virtual void note_in(std::vector<Index>* /*notes*/) {}
  virtual void recall(std::span<const Index> /*notes*/) {}
};

using MapStages = std::vector<std::unique_ptr<MapStage>>;

/// Another variable that a transform reads beside its input. Its maps must not be changed.
struct Operand {
  std::string constant;                           ///< A variable without time, in the source's grid view.
  std::shared_ptr<const dataset::Field> varying;  ///< Or else a field.
  std::vector<Index> columns;                     ///< Of that, for each of the source's.
};

/// How much of a grid is made at once, and what that takes of the source.
struct Reach {
  Shape block;
  Index source_points = 0;  ///< The most that a step has in one read, or in those gathered.
  Index steps = 1;          ///< The most that are decoded together, and so are loaded at once.
};

/// A transform during one pass over the files. It holds whatever a rank's threads share.
struct OpenTransform {
  /// Makes one thread's stage, from that of the input and one for each operand.
  std::function<std::unique_ptr<MapStage>(std::unique_ptr<MapStage> input, MapStages operands)> stage;
  /// Collective, once all is read, if it is set. Unless it returns nothing, all is read once more, with that
  /// as a notice.
  std::function<std::string(const parallel::Communicator& comm)> reason_to_reread;
};

/// The same on every rank. The defaults suit a step that keeps the grid, and holds nothing.
class Transform {
 public:
  virtual ~Transform() = default;

  /// The field on whose grid its maps are, for weights and outputs. Null if that is the input.
  [[nodiscard]] virtual const dataset::Field* output() const { return nullptr; }
  [[nodiscard]] virtual std::string units(const std::string& input) const { return input; }
  /// Whether float32 holds its output if it holds its input.
  [[nodiscard]] virtual bool suits_float32() const { return true; }
  /// Its output's, from its input's.
  [[nodiscard]] virtual Reach reach(const Reach& input) const { return input; }

  /// What a stage holds besides its operands, if the input comes in `block`s, and a read of the source has up
  /// to `points` in each step and `values` in all.
  [[nodiscard]] virtual double stage_bytes(const Shape& /*block*/, double /*points*/,
                                           double /*values*/) const {
    return 0;
  }
  /// What it holds on each rank while it is open.
  [[nodiscard]] virtual double open_bytes() const { return 0; }

  /// Changes the attributes that saved modes keep of their input.
  virtual void record(Attributes& /*attributes*/) const {}
  /// Throws an input error, with the cause alone, if the modes that have these attributes were made too
  /// differently.
  virtual void check_against(const Attributes& /*recorded*/, Journal& /*journal*/) const {}

  /// The result refers to this and to `input`, which comes in `block`s.
  [[nodiscard]] virtual OpenTransform open(const dataset::Field& input, const Shape& block) const = 0;

  std::vector<Operand> operands;
};

}  // namespace eofkit::transform
