#include "analysis/saved_options.hpp"

#include "eofkit/options.hpp"
#include "spec/option_table.hpp"

namespace eofkit::analysis {
namespace {

/// Empty for an option that is not saved.
std::string attribute_for(const Option<EofRequest>& option) {
  const bool is_saved = is_one_of(
      option.name,
      {"lat",       "lon",           "level",       "isel",           "mask",      "multiply", "vertical",
       "to-grid",   "regrid-method", "min-cover",   "regrid-weights", "by-member", "resample", "gaps",
       "min-valid", "anomaly",       "base",        "remove-mean",    "season",    "months",   "detrend",
       "filter",    "filter-width",  "standardize", "rotate",         "sign"});
  // Readers take attributes named lat, lon and level for a place.
  std::string name = !is_saved ? "" : option.group == "Selecting" ? "selected_" + option.name : option.name;
  std::ranges::replace(name, '-', '_');
  return name;
}

/// Only slices along the grids of `fields` are saved.
void save_options(EofRequest request, const spec::Input& input, std::span<const dataset::Field* const> fields,
                  Attributes& attributes) {
  request.input.slices.clear();
  for (const spec::Given<cf::Slice>& slice : input.slices) {
    const auto has_it = [&](const dataset::Field* field) {
      return std::ranges::any_of(field->grid.axes, [&](const dataset::Axis& axis) {
        return slice.dimension == (axis.dimension.empty() ? "row" : base_name(axis.dimension));
      });
    };
    if (std::ranges::any_of(fields, has_it)) request.input.slices.push_back(slice.text);
  }
  for (const Option<EofRequest>& option : eof_options()) {
    const std::string name = attribute_for(option);
    const std::vector<std::string> values = spec::shown_values(option, request);
    if (!name.empty() && (values != option.get({}) || name == "anomaly"))
      attributes.set(name, join(values, "\n"));
  }
}

}  // namespace

Attributes record_preparation(EofRequest request, const spec::Input& input, const OpenMatrix& open,
                              const MatrixReport& report) {
  const Pipeline& pipeline = open.pipeline;
  std::vector<std::string> names;
  for (const dataset::Field* field : pipeline.sources()) names.push_back(field->variable.name);
  Attributes attributes;
  attributes.set("variable", join(names, "\n"));
  const std::optional<transform::Lanczos>& filter = pipeline.sampling().filter();
  if (filter) request.preparation.filter_width = filter->width();
  save_options(request, input, pipeline.sources(), attributes);
  if (filter && filter->step() > 0) attributes.set("filter_step", ValueType::float64, {filter->step()});
  attributes.set("weights", join(open.describe_weights(), "; "));
  if (pipeline.terms().cycle.is_harmonic())
    attributes.set("climatology_months", cf::format_months(pipeline.sampling().months_in_base()));
  if (pipeline.size() > 1) attributes.set("balance", spec::word_for(open.balance));
  if (const std::optional<methods::GapFilling>& filling = report.filling) {
    attributes.set("fill_modes", ValueType::int32, {real(filling->model.modes())});
    attributes.set("fill_error", ValueType::float64, {filling->error});
    attributes.set("fill_relative_error", ValueType::float64, {filling->relative_error});
  } else if (report.has_gaps) {
    attributes.set("gaps_filled_with", "mean");
  }
  return attributes;
}

SavedOptions saved_options(const Attributes& attributes) {
  EofRequest request;
  for (const Option<EofRequest>& option : eof_options()) {
    for (const std::string& value : split(attributes.text(attribute_for(option)), "\n"))
      option.set(request, value);
  }
  spec::Preparation preparation = spec::parse(request.preparation);
  return {spec::parse(request.input), std::move(preparation)};
}

}  // namespace eofkit::analysis
