#include "results/modes/projection_file.hpp"

#include "core/text.hpp"
#include "results/modes/stored_form.hpp"

namespace eofkit::results {
namespace {

void allow_missing(Attributes& attributes) {
  attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
}

/// A projection has one side at most, so its names tell only the variables apart.
std::string own_suffix(const SavedModes& saved, Index part) {
  return saved.variables()[part].suffix.substr(saved.side_suffix().size());
}

NamedSeries series_of(const ProjectionResults& projection) {
  const SavedModes& saved = projection.saved;
  const char* meaning =
      saved.has_adjoints() ? "series from the saved adjoint pattern" : "coefficient of the saved eof";
  return {{"pc", meaning, "1", {{"mode", saved.modes()}}}, projection.series, saved.form().is_complex()};
}

void add_fit(const ProjectionResults& projection, std::vector<double> saved_fractions, const Dimension& mode,
             ResultFile& result) {
  const auto copy = [](std::span<const double> values) { return std::vector(values.begin(), values.end()); };
  series_of(projection).declare(result, true);
  if (projection.saved.form().is_embedded()) add_lags(projection.saved.form(), projection.timeline, result);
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
  const methods::ModeForm& form = projection.saved.form();
  std::vector<Dimension> dimensions = {mode};
  if (form.is_embedded()) dimensions.push_back({"lag", form.copies});
  const auto with_suffix = [&](std::vector<Output> outputs) {
    for (Output& output : outputs) output.name += suffix;
    return outputs;
  };
  const auto pick = [&own, first_row, form](Range numbers, std::span<const Index> positions,
                                            linalg::View values) {
    std::vector<Index> rows(positions.begin(), positions.end());
    for (Index& row : rows) row += first_row;
    if (!form.is_complex()) return own.values.pick(rows, numbers.begin, values);
    for (Index j = 0; j < numbers.size(); ++j) {
      own.values.pick(rows, 2 * (numbers.begin + j), values.columns({4 * j, 4 * j + 2}));
      complete_polar(values.columns({4 * j, 4 * j + 4}));
    }
  };
  const Output regressions = {"eof", "regression of the projected field on pc", units, dimensions};
  result.add_joint_maps(part, with_suffix(parts_of(regressions, form.is_complex() ? 4 : 1)), pick)
      .set("points", ValueType::int64, {real(own.correlations.points[part])});
  const Index width = form.series_width();
  std::vector<Output> copies =
      with_suffix(parts_of({"saved_eof", "spatial EOF of the saved modes", units, dimensions}, width));
  for (Index c = 0; c < width; ++c)
    result.add_copied_maps(part, std::move(copies[c]), [&maps, width, c](Index j, const Box& box) {
      return maps.read_map("eof", j * width + c, box);
    });
  result.add_grid(*variable.patterns, base_name(variable.name), own.points[part]);
}

}  // namespace

void write_projection(const parallel::Communicator& comm, const io::StagedFile* file,
                      const ProjectionResults& projection, const Journal& journal) {
  const SavedModes& saved = projection.saved;
  Attributes attributes = projection.provenance;
  const bool is_plain = saved.form().kind == methods::ModeKind::eof;
  attributes.set("eofkit_projection_version", ValueType::int32, {is_plain ? 1.0 : projection_format_version});
  if (!is_plain) describe_form(saved.form(), attributes);
  attributes.set("modes_variable", saved.schema().attributes.text("variable"));
  if (saved.terms().has_scale) attributes.set("standardize", "true");
  std::vector<std::string> names = split(attributes.text("variable"), "\n");
  for (std::string& name : names) name = base_name(name);

  ResultFile result(projection.source, projection.timeline,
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

void write_projected_series(const io::StagedFile& file, const ProjectionResults& projection) {
  series_of(projection).write_table(file, projection.source, projection.timeline, projection.provenance);
}

}  // namespace eofkit::results
