// --multiply: by a number, or point by point by another variable. Also the conversion of units.

#include <cmath>

#include "cf/extremes.hpp"
#include "dataset/grid/cell_values.hpp"
#include "transform/maps/transform_list.hpp"

namespace eofkit::transform {
namespace {

class MultiplyStage final : public MapStage {
 public:
  MultiplyStage(std::unique_ptr<MapStage> input, cf::Conversion line, std::unique_ptr<MapStage> factor)
      : input_(std::move(input)), line_(line), factor_(std::move(factor)) {}

  void load(Range columns, const Box& box) override {
    input_->load(columns, box);
    if (factor_) factor_->load(columns, box);
  }

  bool expect(Range columns, const Box& box) override {
    return input_->expect(columns, box) && (!factor_ || factor_->expect(columns, box));
  }

  std::span<double> map(Index column) override {
    const std::span<double> values = input_->map(column);
    if (factor_) {
      std::ranges::transform(values, factor_->map(column), values.begin(), std::multiplies());
    } else {
      const cf::Conversion line = line_;
      for (double& value : values) value = value * line.factor + line.offset;
    }
    return values;
  }

 private:
  std::unique_ptr<MapStage> input_;
  cf::Conversion line_;
  std::unique_ptr<MapStage> factor_;  ///< If it is set, it takes the place of the line.
};

bool keeps_range_of_float32(double factor) { return std::abs(std::log10(std::abs(factor))) < 12; }

class Multiply final : public Transform {
 public:
  explicit Multiply(cf::Quantity quantity) : quantity_(std::move(quantity)) {}

  [[nodiscard]] std::string units(const std::string& input) const override {
    return operands.empty() && quantity_.units.empty() ? cf::rescaled(input, quantity_.number)
                                                       : cf::product_of(input, quantity_.units);
  }
  [[nodiscard]] bool suits_float32() const override { return keeps_range_of_float32(quantity_.number); }
  /// A product of variables is another quantity, even in the same units.
  void record(Attributes& attributes) const override {
    if (operands.empty()) return;
    attributes.erase("input_long_name");
    attributes.erase("input_standard_name");
    if (!quantity_.units.empty()) attributes.set("factor_units", quantity_.units);
  }
  /// The units of a product do not show the zero of a temperature in it.
  void check_against(const Attributes& recorded, Journal& /*journal*/) const override {
    const std::string theirs = recorded.text("factor_units");
    if (operands.empty() ||
        cf::conversion_between(quantity_.units, theirs).value_or(cf::Conversion()).offset == 0)
      return;
    throw input_error(
        "the variable of <multiply> has the units '{}', and had '{}'. Only the analysed variable is shifted, "
        "so "
        "make the modes with the two the other way round.",
        quantity_.units, theirs);
  }

  [[nodiscard]] OpenTransform open(const dataset::Field& /*input*/, const Shape& /*block*/) const override {
    return {[this](std::unique_ptr<MapStage> input, MapStages factors) {
      return std::make_unique<MultiplyStage>(std::move(input), cf::Conversion{quantity_.number},
                                             factors.empty() ? nullptr : std::move(factors[0]));
    }};
  }

 private:
  cf::Quantity quantity_;  ///< For a variable, 1 of its units.
};

class Convert final : public Transform {
 public:
  Convert(cf::Conversion line, bool suits_float32) : line_(line), suits_float32_(suits_float32) {}

  [[nodiscard]] bool suits_float32() const override {
    return suits_float32_ && keeps_range_of_float32(line_.factor);
  }
  [[nodiscard]] OpenTransform open(const dataset::Field& /*input*/, const Shape& /*block*/) const override {
    return {[this](std::unique_ptr<MapStage> input, const MapStages& /*none*/) {
      return std::make_unique<MultiplyStage>(std::move(input), line_, nullptr);
    }};
  }

 private:
  cf::Conversion line_;
  bool suits_float32_;
};

/// A factor without time passes no reader's screen, so it is looked at here for an undeclared marker.
void screen_factor(const dataset::Field& source, const std::string& name) {
  const dataset::View view = source.open_grid();
  cf::Extremes extremes;
  dataset::for_each_cell(dataset::cell_values(source.grid, view, view[dataset::factor_alias]),
                         [&](Index /*cell*/, double value) {
                           extremes.high.add({value, 1});
                           extremes.low.add({-value, 1});
                         });
  for (const cf::Tail::Entry& marker : cf::undeclared_markers(extremes, ValueType::float64, {}).markers) {
    if (marker.number == 0) continue;  // It leaves the point out, as a marker would.
    throw input_error(
        "<multiply>: {} holds {:g}, far from its other values, which looks like a fill value that is not "
        "declared. Give it that _FillValue, or if it is data, add <trust-values true>.",
        name, marker.number);
  }
}

}  // namespace

void multiply_by_variable(TransformedField& transformed, const TransformRequest& request) {
  if (!request.preparation.factor) return;
  const std::string& name = request.preparation.factor->variable;
  const dataset::Field& source = transformed.source;
  const Operand factor = request.factor.steps > 1
                             ? request.varying_operand(source, request.factor.paths, name)
                             : Operand{dataset::factor_alias};
  if (!factor.varying && !request.input.trusts_values)
    request.comm.from_root([&] { screen_factor(source, name); });
  const Variable& variable = factor.varying ? factor.varying->variable : *source.schema.find(factor.constant);
  const auto multiply = std::make_shared<Multiply>(cf::Quantity{1, variable.attributes.text("units")});
  multiply->operands = {factor};
  transformed.append(multiply);
}

void multiply_by_number(TransformedField& transformed, const TransformRequest& request) {
  const std::optional<cf::Quantity>& quantity = request.preparation.multiplier;
  if (!quantity) return;
  transformed.append(std::make_shared<Multiply>(*quantity));
  if (quantity->number == 1) transformed.transforms.pop_back();  // Only the units change.
}

void convert_first(TransformedField& transformed, cf::Conversion conversion, bool suits_float32,
                   const std::string& units) {
  transformed.units = units;
  for (TransformedField& chain : transformed.grids) convert_first(chain, conversion, suits_float32, units);
  if (conversion.factor == 1 && conversion.offset == 0) return;
  transformed.transforms.insert(transformed.transforms.begin() + transformed.own_conversions,
                                std::make_shared<Convert>(conversion, suits_float32));
}

}  // namespace eofkit::transform
