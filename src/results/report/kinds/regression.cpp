// The maps of `regress`.

#include "core/text.hpp"
#include "results/modes/saved_fields.hpp"
#include "results/report/contents.hpp"

namespace eofkit::html {
namespace {

constexpr int latest_regression_version = 1;

Json describe_tests(const Tables& tables) {
  Json tests = {{"names", tables.labels("series_name")}, {"alpha", tables.setting("alpha")}};
  for (const char* name : {"samples", "p_threshold", "significant_fraction"})
    tests[name] = tables.for_each_map(name);
  return tests;
}

Schema read_regression_header(const std::string& path) {
  Schema schema = dataset::View(path).schema();
  for (const double version : schema.attributes.numbers("eofkit_regression_version"))
    results::check_format_version(version, latest_regression_version);
  results::check_series(schema, "pc");
  const Variable* slope = schema.find("slope");
  if (slope == nullptr || slope->axis_of("mode") != 0) throw results::incomplete("slope");
  return schema;
}

}  // namespace

Contents contents_of_regression(const parallel::Communicator& comm, const std::string& path) {
  const Schema schema =
      comm.from_root([&] { return about(path, [&] { return read_regression_header(path); }); });
  const Variable& slope = *schema.find("slope");
  Contents contents = {.kind = "regression", .modes = slope.shape[0], .facts = describe_tests};
  std::vector<std::string> frame_axes;
  if (slope.axis_of("lag") == 1) frame_axes.push_back(contents.frame_axis.emplace("lag"));

  MappedField& field = contents.fields.emplace_back();
  field.name = base_name(schema.attributes.text("variable"));
  field.units = schema.attributes.text("standardize") == "true" ? "standard deviations"
                                                                : slope.attributes.text("units");
  field.grid = results::open_saved_maps(comm, path, "slope", frame_axes);
  field.stacks = {{"slope", "slope"},
                  {"correlation", "correlation"},
                  {"samples", "effective_samples", Coding::positive_mean},
                  {"p", "p_value", Coding::p_value},
                  {"significant", "significant", Coding::share}};
  contents.series.emplace_back().field =
      results::open_saved_series(comm, path, *schema.find("pc"), std::nullopt);
  return contents;
}

}  // namespace eofkit::html
