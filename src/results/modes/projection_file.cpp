#include "results/modes/projection_file.hpp"

#include "core/text.hpp"
#include "results/result_file.hpp"

namespace eofkit::results {
namespace {

void allow_missing(Attributes& attributes) {
  attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
}

/// A projection has one side at most, so its names tell only the variables apart.
std::string own_suffix(const SavedModes& saved, Index part) {
  return saved.variables()[part].suffix.substr(saved.side_suffix().size());
}

void add_fit(const ProjectionResults& projection, std::vector<double> saved_fractions, const Dimension& mode,
             ResultFile& result) {
  const auto copy = [](std::span<const double> values) { return std::vector(values.begin(), values.end()); };
  const char* meaning = projection.saved.has_adjoints() ? "series from the saved adjoint pattern"
                                                        : "coefficient of the saved eof";
  allow_missing(result.add_series({"pc", meaning, "1", {mode}}, copy(projection.series.rows)));
  result.add_table({"variance", "weighted variance that the mode explains", "", {mode}},
                   copy(projection.variances));
  result.add_table({"variance_fraction", "fraction of the total variance", "1", {mode}},
                   copy(projection.fractions));
  result.add_table({"total_variance", "weighted variance of the field"}, {projection.total_variance});
  allow_missing(result.add_table(
      {"saved_variance_fraction", "fraction of the total variance in the saved analysis", "1", {mode}},
      std::move(saved_fractions)));

  const methods::PatternCorrelations& correlations = projection.patterns.correlations;
  const auto add_correlation = [&](const std::string& suffix, std::span<const double> values) {
    allow_missing(
        result.add_table({"pattern_correlation" + suffix,
                          fmt::format("centred, weighted correlation of eof{0} with saved_eof{0}", suffix),
                          "1",
                          {mode}},
                         copy(values)));
  };
  add_correlation("", correlations.joint);
  const std::vector<SavedVariable>& variables = projection.saved.variables();
  for (Index i = 0; i < std::ssize(variables) && variables.size() > 1; ++i)
    add_correlation(own_suffix(projection.saved, i), correlations.by_variable.col(i));
}

/// `maps` are those of the variable, and must outlive `result`.
void add_both_patterns(const ProjectionResults& projection, Index part, Index first_row,
                       const SavedMaps& maps, const Dimension& mode, ResultFile& result) {
  const SavedVariable& variable = projection.saved.variables()[part];
  const std::string suffix = own_suffix(projection.saved, part);
  const OwnPatterns& own = projection.patterns;
  const std::string units = variable.attributes().text("units");
  const auto pick = [&own, first_row](Index j, std::span<const Index> positions, std::span<double> values) {
    std::vector<Index> rows(positions.begin(), positions.end());
    for (Index& row : rows) row += first_row;
    own.values.pick(rows, j, values);
  };
  result.add_maps(part, {"eof" + suffix, "regression of the projected field on pc", units, {mode}}, pick)
      .set("points", ValueType::int64, {real(own.correlations.points[part])});
  result.add_copied_maps(part, {"saved_eof" + suffix, "spatial EOF of the saved modes", units, {mode}},
                         [&maps](Index j, const Box& box) { return maps.read_map("eof", j, box); });
  result.add_grid(*variable.patterns, base_name(variable.name), own.points[part]);
}

}  // namespace

void write_projection(const parallel::Communicator& comm, const io::StagedFile* file,
                      const ProjectionResults& projection, const Journal& journal) {
  const SavedModes& saved = projection.saved;
  Attributes attributes = projection.provenance;
  attributes.set("eofkit_projection_version", ValueType::int32, {projection_format_version});
  attributes.set("modes_variable", saved.schema().attributes.text("variable"));
  if (saved.terms().has_scale) attributes.set("standardize", "true");
  std::vector<std::string> names = split(attributes.text("variable"), "\n");
  for (std::string& name : names) name = base_name(name);

  ResultFile result(projection.series.field, projection.series.timeline,
                    "Projection of " + join(names) + " on saved modes", attributes);
  result.keep_grids_clear_of_samples();
  result.shed_suffix_of_grids(saved.side_suffix());
  const Dimension mode = result.add_numbered({"mode", saved.modes()}, "mode number");
  std::deque<SavedMaps> maps;
  for (Index part = 0, first_row = 0; part < std::ssize(saved.variables());
       first_row += std::ssize(projection.patterns.points[part++])) {
    comm.agree([&] { maps.emplace_back(saved, saved.variables()[part]); });
    add_both_patterns(projection, part, first_row, maps.back(), mode, result);
  }
  // Modes can be projected on without their spectrum.
  const std::string fractions = "variance_fraction" + saved.side_suffix();
  const std::vector<double> saved_fractions = saved.schema().find(fractions) != nullptr
                                                  ? saved.values(comm, fractions, saved.modes())
                                                  : std::vector<double>(saved.modes(), NAN);
  comm.from_root([&] { add_fit(projection, saved_fractions, mode, result); });
  std::move(result).write(comm, file, journal);
}

}  // namespace eofkit::results
