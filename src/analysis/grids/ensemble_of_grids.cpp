#include "analysis/grids/ensemble_of_grids.hpp"

#include "analysis/comparison/described.hpp"
#include "cf/units.hpp"
#include "transform/maps/transform_list.hpp"

namespace eofkit::analysis {
namespace {

using transform::TransformedField;

std::string units_of(const dataset::Field& field) { return field.variable.attributes.text("units"); }

Error unlike_units(const TransformedField& own, const std::string& units, const TransformedField& first,
                   const std::string& first_units) {
  return input_error(
      "{} has the units '{}', but {} has '{}'. Convert one with `eofkit prepare` and <multiply>, or "
      "correct the attribute.",
      own.source.subject(), units, first.source.subject(), first_units);
}

cf::Conversion conversion_for(const TransformedField& own, const TransformedField& first) {
  const Described from(own.source);
  const Described to(first.source);
  if (cf::are_same_units(from.units, to.units)) return {};
  const std::optional<cf::Conversion> conversion = conversion_between(from, to);
  if (conversion && conversion->offset == 0) return *conversion;
  const std::optional<bool> needs_no_offset = conversion ? are_differences(from, to) : std::nullopt;
  if (!conversion || !needs_no_offset) throw unlike_units(own, from.units, first, to.units);
  return {conversion->factor, *needs_no_offset ? 0 : conversion->offset};
}

/// What the transforms of a field lead to from other units.
std::string units_after(const TransformedField& transformed, std::string units) {
  for (const auto& transform : transformed.transforms) units = transform->units(units);
  return units;
}

}  // namespace

void convert_to_first_units(const parallel::Communicator& comm, TransformedField& joined, Journal& journal) {
  for (std::size_t i = 1; i < joined.grids.size(); ++i) {
    const TransformedField& first = joined.grids[0];
    TransformedField& own = joined.grids[i];
    const auto [factor, offset] = comm.from_root([&] {
      // Layers can be in other units too.
      const std::string expected = units_after(first, units_of(first.source));
      if (const std::string found = units_after(own, units_of(first.source));
          !cf::are_same_units(found, expected))
        throw unlike_units(own, found, first, expected);
      const cf::Conversion conversion = conversion_for(own, first);
      if (conversion.factor != 1 || conversion.offset != 0)
        journal.notice("Converted {} from '{}' to '{}': times {:.9g}, plus {:.9g}.", own.source.subject(),
                       units_of(own.source), units_of(first.source), conversion.factor, conversion.offset);
      return std::array{conversion.factor, conversion.offset};
    });
    const Index earlier = std::ssize(own.transforms);
    transform::convert_first(own, {factor, offset}, true, first.units);
    own.own_conversions = std::ssize(own.transforms) - earlier;
  }
}

}  // namespace eofkit::analysis
