#include "results/fields/prepared_attributes.hpp"

#include "cf/conversion.hpp"
#include "core/text.hpp"
#include "dataset/weights/layers.hpp"

namespace eofkit::results {
namespace {

/// Whether an attribute is about the stored numbers, or about variables that are not written.
bool describes_storage(const std::string& name) {
  return name.starts_with('_') ||
         is_one_of(name, {"actual_range", "unpacked_valid_range", "data_min", "data_max", "vmin", "vmax",
                          "precision", "least_significant_digit", "fmissing_value", "GRIB_missingValue",
                          "flag_values", "flag_masks", "flag_meanings", "dtype", "geometry"});
}

/// Whether the values are of another quantity, and not just in other units.
bool changes_quantity(const spec::Preparation& preparation) {
  return preparation.factor || (preparation.multiplier && !preparation.multiplier->units.empty()) ||
         preparation.vertical == Vertical::integral;
}

bool gives_anomalies(const spec::Preparation& preparation) {
  return preparation.anomaly != Anomaly::none || preparation.remove_mean || preparation.detrend ||
         (preparation.filter && preparation.filter->longest);
}

}  // namespace

Attributes prepared_attributes(const transform::TransformedField& transformed,
                               const spec::Preparation& preparation) {
  const bool is_anomaly = gives_anomalies(preparation);
  const bool is_new_quantity = is_anomaly || preparation.standardize || changes_quantity(preparation);
  const bool is_as_described = !is_new_quantity && !preparation.multiplier && transformed.transforms.empty();
  Attributes attributes;
  for (const Attribute& attribute : transformed.field().variable.attributes) {
    if (!describes_storage(attribute.name) && (is_as_described || !attribute.name.starts_with("GRIB_")))
      attributes.set(attribute);
  }
  cf::erase_encoding(attributes);
  if (is_new_quantity) attributes.erase("standard_name");
  if (const std::string units = preparation.standardize ? "1" : transformed.units; !units.empty())
    attributes.set("units", units);
  if (preparation.standardize || changes_quantity(preparation)) {
    attributes.erase("units_metadata");
  } else if (is_anomaly && cf::to_kelvins(transformed.units)) {
    attributes.set("units_metadata", "temperature: difference");
  }

  const std::string own_name = attributes.text("long_name");
  std::string name = own_name.empty() ? transformed.name() : own_name;
  if (preparation.factor) name += " times " + preparation.factor->variable;
  if (preparation.vertical != Vertical::none && dataset::level_axis(transformed.source))
    name = (preparation.vertical == Vertical::mean ? "vertical mean of " : "vertical integral of ") + name;
  if (is_anomaly && !name.starts_with("anomaly of ")) name = "anomaly of " + name;
  if (preparation.standardize) name = "standardized " + name;
  if (!own_name.empty() || name != transformed.name()) attributes.set("long_name", name);

  const std::string methods = attributes.text("cell_methods");
  if ((preparation.season || preparation.resample != Resample::none) && !methods.ends_with("time: mean"))
    attributes.set("cell_methods", std::string(trim(methods + " time: mean")));
  return attributes;
}

}  // namespace eofkit::results
