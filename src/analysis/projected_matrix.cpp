#include "analysis/projected_matrix.hpp"

#include "analysis/saved/saved_rule.hpp"
#include "core/text.hpp"
#include "linalg/blas.hpp"

namespace eofkit::analysis {
namespace {

using transform::TransformedField;

linalg::View as_column(std::span<double> values) {
  return {values.data(), std::ssize(values), 1, std::ssize(values)};
}

/// Points that the modes did not use get zeros. Returns how many they did use.
Index read_patterns(const results::SavedMaps& maps, const SavedAnalysis& analysis,
                    std::span<const Index> points, std::vector<double>& weights, Index first_row,
                    ProjectedMatrix& matrix) {
  weights.resize(points.size());
  maps.read("weight", points, as_column(weights));
  Index used = 0;
  matrix.patterns.fill({first_row, first_row + std::ssize(points)}, [&](Range rows, linalg::View block) {
    const std::span<const Index> own = points.subspan(rows.begin - first_row, rows.size());
    const methods::SeriesRule& rule = matrix.rule;
    const Index width = rule.pattern_columns();
    maps.read("eof", own, block.columns({0, width}));
    if (rule.has_adjoints) maps.read("adjoint", own, block.columns({width, 2 * width}));
    const linalg::View offsets = block.columns({width * (rule.has_adjoints ? 2 : 1), block.cols});
    for (Index j = 0; j < offsets.cols; ++j) std::ranges::fill(offsets.col(j), 0.0);
    if (rule.form.is_embedded() && !rule.centres_windows) maps.read("lag_mean", own, offsets);
    if (maps.has("pair_mean") && !analysis.removes_own_mean()) maps.read("pair_mean", own, offsets);
    for (Index i = 0; i < block.rows; ++i) {
      double& weight = weights[rows.begin - first_row + i];
      for (Index j = 0; j < block.cols; ++j) weight = std::isnan(block(i, j)) ? NAN : weight;
      matrix.is_used[rows.begin + i] = weight >= 0;
      used += weight >= 0 ? 1 : 0;
      if (weight >= 0) continue;
      weight = 0;
      for (Index j = 0; j < block.cols; ++j) block(i, j) = 0;
    }
  });
  return used;
}

/// Collective. [E D]ᵀ W E over all the points of the modes, with adjoint patterns D.
linalg::Dense whole_overlaps(const parallel::Communicator& comm, const results::SavedModes& saved,
                             const std::deque<results::SavedMaps>& maps) {
  const Index modes = saved.modes() * saved.form().pattern_width();
  linalg::Dense overlaps(2 * modes, modes);
  const auto add_box = [&](const results::SavedMaps& own, const Box& box) {
    linalg::Dense both(volume(box), 2 * modes);
    own.read("eof", box, both.view().columns({0, modes}));
    own.read("adjoint", box, both.view().columns({modes, 2 * modes}));
    const std::vector<double> weights = own.read_map("weight", 0, box);
    for (Index j = 0; j < both.cols(); ++j) {
      for (Index i = 0; i < both.rows(); ++i) {
        both(i, j) *= std::sqrt(weights[i]);
        if (std::isnan(both(i, j))) both(i, j) = 0;
      }
    }
    linalg::gemm(1, both, linalg::Op::transposed, both.view().columns({0, modes}), linalg::Op::plain, 1,
                 overlaps);
  };
  comm.agree([&] {
    for (std::size_t i = 0; i < maps.size(); ++i) {
      const BlockGrid blocks =
          BlockGrid::of_size(saved.variables()[i].patterns->grid.shape(), ceil_div(64 * kibibyte, modes));
      for (Index block = comm.rank(); block < blocks.count(); block += comm.size())
        add_box(maps[i], blocks.box(block));
    }
  });
  comm.sum_to_root(overlaps.storage());
  return overlaps;
}

/// Returns whether there may be any.
bool note_absent_points(const TransformedField& transformed, const results::SavedModes& saved, Index variable,
                        Index present, Journal& journal) {
  if (present == 0)
    throw parallel::SharedError(
        input_error("{} has no value at any point of {}. Check the data and its mask.",
                    transformed.source.subject(), saved.path()));
  const std::vector<double> total = saved.variables()[variable].attributes().numbers("points");
  if (total.empty() || !(real(present) < total[0])) return total.empty();
  journal.notice("{} is missing at {:.0f} of the {:.0f} points of the modes ({:.2g}%). {}",
                 transformed.name(), total[0] - real(present), total[0], 100 * (1 - real(present) / total[0]),
                 saved.has_adjoints()
                     ? "Those are filled from a fit of the patterns to the rest, so the series are estimates."
                     : "They are fitted to the rest.");
  return true;
}

/// Collective. Gives the rows of a bare matrix the numbers that their places have on the saved grid.
void number_on_saved_grid(const parallel::Communicator& comm, const dataset::Field& source,
                          std::vector<Index>& points) {
  dataset::for_each_own_row(
      comm, source.input.row_coordinates, source.grid.axes[0].length, std::vector(points),
      [&](Index i, const dataset::RowRecord& record) { points[i] = source.rows.cell_of(record); });
}

/// Collective. `band` is null for none.
void prepare_projected(runtime::RunContext& context, const results::SavedModes& saved,
                       const SavedAnalysis& analysis, const Pipeline& pipeline, Index variable,
                       const results::Band* band, const results::SavedMaps& maps, FieldRows& field) {
  const TransformedField& transformed = pipeline.fields()[variable];
  if (!transformed.match) number_on_saved_grid(context.comm(), transformed.source, field.points);
  StepRecipe recipe = pipeline.recipe(
      variable, analysis.is_own() ? pipeline.terms().trend_origin : saved.terms().trend_origin);
  recipe.keeps_gaps = !analysis.zeroes_gaps();
  if (!analysis.is_own() && recipe.keeps_gaps) recipe.least_valid = 1;
  recipe.given = analysis.is_own() ? transform::Given::scale : transform::Given::all;
  if (band != nullptr) context.comm().agree([&] { add_band(*band, transformed, recipe); });
  const auto given = [&](std::span<const Index> points, std::span<double> means, linalg::View terms) {
    maps.read("mean", points, as_column(means));
    if (analysis.is_own())
      return maps.read("scale", points, terms.columns({pipeline.terms().scale_column(), terms.cols}));
    maps.read_terms(points, terms);
  };
  field.prepare(context.machine(), transformed.field(), std::move(recipe), context.journal(), given);
  if (const Index gaps = field.record().filled_values; gaps > 0 && analysis.zeroes_gaps())
    context.journal().notice(
        "Filled {} of {} with zero anomaly, as was done for the modes. That damps the series of a sample by "
        "about the share that it lacks.",
        counted(gaps, "gap"), transformed.name());
}

/// Collective. Of each column, without its missing values.
std::vector<double> weighted_squares(const parallel::Communicator& comm, std::span<const double> weights,
                                     const linalg::TallMatrix& patterns) {
  std::vector<double> sums(patterns.cols());
  comm.agree([&] {
    patterns.read([&](Range rows, linalg::ConstView block) {
      for (Index j = 0; j < block.cols; ++j) {
        for (Index i = 0; i < block.rows; ++i)
          sums[j] += std::isnan(block(i, j)) ? 0 : weights[rows.begin + i] * block(i, j) * block(i, j);
      }
    });
  });
  comm.all_reduce(sums, parallel::Reduce::sum);
  return sums;
}

}  // namespace

Pipeline open_like_saved(runtime::RunContext& context, const results::SavedModes& saved,
                         const SavedAnalysis& analysis) {
  TransformedFields fields = open_transformed(context, analysis.input(context), analysis.preparation(),
                                              std::nullopt, true, context.journal(), analysis.regrids());
  analysis.convert_units(fields);
  analysis.match(context, fields.boxes);
  const spec::Preparation preparation =
      context.comm().agree([&] { return analysis.preparation_for(fields.boxes[0]); });
  return {context.comm(), std::move(fields), preparation,
          analysis.is_own() ? std::nullopt : std::optional(saved.terms().cycle), context.journal()};
}

ProjectedMatrix prepare_like_saved(runtime::RunContext& context, const results::SavedModes& saved,
                                   const SavedAnalysis& analysis, Pipeline& pipeline,
                                   const Workload& workload, MatrixPlan plan) {
  const parallel::Communicator& comm = context.comm();
  Journal& journal = context.journal();
  ProjectedMatrix matrix;
  std::vector<results::Band> bands = band_means(context.machine(), pipeline, matrix.reading, journal);
  for (Index i = 0; i < std::ssize(bands) && !analysis.is_own(); ++i)
    analysis.refer_to_saved_climatology(pipeline, i, bands[i]);
  MatrixRows rows = read_rows(context.machine(), pipeline, workload, plan, journal);
  matrix.reading += rows.report;
  matrix.fields = std::move(rows.fields);
  pipeline.drop_empty_steps(comm, rows.step_has_value, journal);
  if (analysis.is_own() && pipeline.sampling().sample_count() < 2)
    throw parallel::SharedError(
        input_error("{} has only 1 sample, which is its own mean. Use <climatology saved>.",
                    pipeline.fields()[0].source.subject()));

  matrix.rule = rule_for(comm, saved, pipeline.sampling().samples(), analysis.is_own());

  std::deque<results::SavedMaps> maps;
  Index own_rows = 0;
  for (Index i = 0; i < pipeline.size(); ++i) {
    comm.agree([&] { maps.emplace_back(saved, saved.variables()[i]); });
    prepare_projected(context, saved, analysis, pipeline, i, bands.empty() ? nullptr : &bands[i], maps[i],
                      matrix.fields[i]);
    own_rows += std::ssize(matrix.fields[i].points);
  }
  journal.end_phase("prepare");

  matrix.patterns = comm.agree([&] {
    return linalg::TallMatrix(own_rows, matrix.rule.columns(),
                              plan.patterns_fit ? "" : context.machine().scratch());
  });
  matrix.is_used.resize(own_rows);
  bool lacks_points = false;
  std::vector<const matrix::PanelSource*> sources;
  for (Index i = 0, first_row = 0; i < pipeline.size(); first_row += std::ssize(matrix.fields[i++].points)) {
    FieldRows& field = matrix.fields[i];
    const Index present = comm.agree(
        [&] { return read_patterns(maps[i], analysis, field.points, field.weights, first_row, matrix); });
    lacks_points |= note_absent_points(pipeline.fields()[i], saved, i, comm.sum(present), journal);
    sources.push_back(&field.source());
  }
  if (saved.has_adjoints() && lacks_points) matrix.whole_overlaps = whole_overlaps(comm, saved, maps);
  matrix.rows = std::make_unique<matrix::StackedRows>(std::move(sources));
  return matrix;
}

results::OwnPatterns take_own_patterns(runtime::Machine& machine, const Pipeline& pipeline,
                                       linalg::ConstView series, ProjectedMatrix& matrix) {
  methods::ComparedRows compared = {
      *matrix.rows, matrix.is_used, {}, pipeline.preparation().min_valid.value_or(usual_min_valid)};
  Index rows = 0;
  for (const FieldRows& field : matrix.fields)
    compared.first_rows.push_back(std::exchange(rows, rows + std::ssize(field.points)));
  results::OwnPatterns own;
  matrix.patterns.truncate(matrix.rule.pattern_columns());
  own.correlations = methods::replace_by_own_patterns(machine.comm(), machine.pool(), compared, matrix.rule,
                                                      series, matrix.patterns);
  own.variances = weighted_squares(machine.comm(), matrix.rows->weights(), matrix.patterns);
  own.values = std::move(matrix.patterns);
  for (FieldRows& field : matrix.fields) own.points.push_back(std::move(field.points));
  return own;
}

}  // namespace eofkit::analysis
