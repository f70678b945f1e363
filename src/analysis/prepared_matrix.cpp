#include "analysis/prepared_matrix.hpp"

#include "analysis/band_means.hpp"
#include "analysis/two_reads/band_operator.hpp"
#include "core/text.hpp"
#include "dataset/weights/point_weights.hpp"
#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"
#include "matrix/presummed_operator.hpp"
#include "runtime/sides.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {

using transform::TransformedField;

void judge_rows(const transform::Record& record, Index kept_points, const StepRecipe& recipe,
                const TransformedField& transformed, const Pipeline& pipeline, Journal& journal) {
  const spec::Preparation& preparation = pipeline.preparation();
  const dataset::Field& source = transformed.source;
  if (preparation.gaps == Gaps::error && record.first_gap_point != transform::Record::nowhere) {
    const dataset::Sample& step =
        transformed.steps.timeline.samples[recipe.step_of_part[std::max<Index>(0, record.first_gap_part)]];
    const bool has_date = record.first_gap_part >= 0;
    throw input_error(
        "{} has a gap at {}{}, and <gaps error> allows none. Use <gaps mean> or <gaps drop>.",
        has_date ? source.files[step.file].path + ": " + source.variable.name : source.subject(),
        transformed.field().grid.describe_point(record.first_gap_point),
        has_date ? " on " + transformed.steps.timeline.describe(step) : "");
  }
  const std::string enough = preparation.gaps == Gaps::keep && !preparation.min_valid
                                 ? (preparation.filter ? "some of the samples" : "the base period")
                             : preparation.gaps == Gaps::drop || preparation.gaps == Gaps::error
                                 ? "every sample"
                             : preparation.gaps == Gaps::iterate && !preparation.min_valid
                                 ? "at least " + counted(recipe.least_valid, "sample")
                                 : fmt::format("at least {:g}% of the samples",
                                               100 * preparation.min_valid.value_or(usual_min_valid));
  if (kept_points == 0)
    throw input_error("{}: no point is valid in {}. Use <gaps mean> with a lower <min-valid>.",
                      source.subject(), enough);
  const bool lacks_variance = record.varying_points == 0 && pipeline.purpose() == Purpose::modes;
  if (lacks_variance && (recipe.terms() > (recipe.standardizes ? 1 : 0) || recipe.band.values.cols() > 0)) {
    throw input_error(
        "{} has no variance left once its climatology, band mean or trend is removed. Add more data, or "
        "remove less.",
        source.subject());
  }
  if (lacks_variance && preparation.filter) {
    throw input_error("{} has no variance in the periods of {}. Check the variable, or choose other periods.",
                      source.subject(), preparation.filter->words);
  }
  if (lacks_variance) {
    throw input_error(
        "{} is constant in time at every point, so it has no variance and no EOFs. Check the variable "
        "(<var>) and the sample axis (<time-dim>).",
        source.subject());
  }
  const std::string whose = pipeline.whose(transformed);
  if (record.dropped_points > 0)
    journal.notice("Dropped {}{} with gaps, keeping those valid in {}.",
                   counted(record.dropped_points, "point"), whose, enough);
  if (record.filled_points > 0 && preparation.gaps == Gaps::keep && preparation.filter)
    journal.notice("The gaps at {}{} enter the filter as zero anomaly, and stay gaps.",
                   counted(record.filled_points, "point"), whose);
  if (record.filled_values > 0 && preparation.gaps != Gaps::keep) {
    journal.notice("Filled {} at {}{} {} ({:.2g}% of the values).", counted(record.filled_values, "gap"),
                   counted(record.filled_points, "point"), whose,
                   preparation.gaps == Gaps::iterate                            ? "by iteration"
                   : recipe.terms() > 0 && pipeline.purpose() == Purpose::modes ? "with zero anomaly"
                                                                                : "with each point's mean",
                   100 * real(record.filled_values) / real(kept_points) / real(recipe.filled_samples()));
  }
}

/// Whether members come on different grids, or are told apart by name.
bool has_models(const TransformedField& transformed) {
  const dataset::Timeline& timeline = transformed.source.timeline;
  return timeline.members.size() > 1 &&
         (!transformed.grids.empty() ||
          std::ranges::any_of(timeline.member_names, [](const auto& names) { return names.size() > 1; }));
}

void report_filling(const methods::GapFilling& filling, Journal& journal, std::string_view whose) {
  const Index modes = filling.model.modes();
  if (std::isnan(filling.error)) {
    journal.notice("The gaps{} are filled from {}. There were too few values to hold any out.", whose,
                   counted(modes, "mode"));
  } else if (modes == 0) {
    journal.notice(
        "No modes predict held-out values better than each point's mean, which has an error of {:.3g}, "
        "so the gaps{} are filled with that.",
        filling.error, whose);
  } else {
    journal.notice(
        "The gaps{} are filled from {}. On held-out values the root-mean-square error is {:.3g}, or {:.3g}% "
        "of that of each point's mean.",
        whose, counted(modes, "mode"), filling.error, 100 * filling.relative_error);
  }
  if (!filling.has_settled())
    journal.notice(
        "The filled values{} had not settled: the last pass changed the modes by {:.1e}. Try fewer "
        "<fill-modes>, or a higher <min-valid>.",
        whose, filling.last_change);
}

namespace {

void require_workable(double squared_norm, const TransformedField& transformed, bool is_weighted) {
  if (solve::is_workable(squared_norm)) return;
  throw parallel::SharedError(
      squared_norm == 0 && is_weighted
          ? input_error("{} has no variance where its weights are above zero. Try <weights none>.",
                        transformed.source.subject())
          : input_error(
                "{}: its sum of squares, {:g}, is too extreme to work with. Convert it to other units.",
                transformed.source.subject(), squared_norm));
}

/// Collective.
RowMoments take_moments(runtime::Machine& machine, FieldRows& field) {
  if (field.sums) return std::move(field.sums->moments.value());
  return machine.comm().agree([&] {
    RowMoments moments;
    moments.means.reserve(field.source().weights().size());
    moments.norms.reserve(field.source().weights().size());
    field.source().sweep(
        [&](const linalg::Panel& panel, Index /*first_row*/) { moments.add(machine.pool(), panel); });
    return moments;
  });
}

/// Collective. Prepares and weights one variable's rows.
void prepare_variable(runtime::RunContext& context, const OpenMatrix& open, const Workload& workload,
                      Index variable, PreparedMatrix& matrix) {
  const parallel::Communicator& comm = context.comm();
  const Pipeline& pipeline = open.pipeline;
  const TransformedField& transformed = pipeline.fields()[variable];
  FieldRows& field = matrix.fields[variable];
  StepRecipe recipe = comm.agree([&] {
    StepRecipe own = pipeline.recipe(variable, pipeline.terms().trend_origin);
    if (!matrix.report.bands.empty()) add_band(matrix.report.bands[variable], transformed, own);
    return own;
  });
  if (matrix.is_presummed) {
    const std::vector<Index> possible = comm.agree(
        [&] { return field.bands() != nullptr ? field.bands()->possible_points() : field.points; });
    field.sums.emplace(comm, transformed.field(), open.weights[variable], possible, recipe.samples,
                       workload.needs_row_moments);
  }
  field.prepare(context.machine(), transformed.field(), std::move(recipe), context.journal());
  comm.from_root([&] {
    judge_rows(field.record(), field.total_points(), field.recipe(), transformed, pipeline,
               context.journal());
  });
  field.weights =
      dataset::weights_at(comm, transformed.field(), open.weights[variable], field.points, field.squares);
  require_workable(comm.sum(linalg::dot(field.weights, field.squares)), transformed,
                   open.weights[variable].kind != Weights::none);
  matrix.report.scratch_bytes += field.scratch_bytes();

  const load::ColumnSource& source = pipeline.column_sources()[variable];
  const Index value_size = source.layout().value_size;
  context.journal().info("Using {} of {}{} and {}, held as float{} ({}).", field.total_points(),
                         counted(source.points(), "point"), pipeline.whose(transformed),
                         counted(field.recipe().samples, "sample"), 8 * value_size,
                         byte_size(real(field.total_points()) * real(source.columns() * value_size)));
}

/// Collective. Balances the variables if asked to, and joins their rows.
void stack(const parallel::Communicator& comm, const OpenMatrix& open, PreparedMatrix& matrix) {
  const double degrees_of_freedom = real(open.pipeline.sampling().sample_count() - 1);
  const bool balances = matrix.fields.size() > 1 && open.balance == Balance::variance;
  std::vector<const matrix::PanelSource*> sources;
  matrix.squared_norm = 0;
  for (FieldRows& field : matrix.fields) {
    const double own = comm.sum(linalg::dot(field.weights, field.squares));
    if (balances) linalg::scale(field.weights, degrees_of_freedom / own);
    matrix.squared_norm += balances ? degrees_of_freedom : own;
    sources.push_back(&field.source());
  }
  matrix.rows.reset();
  matrix.rows = std::make_unique<matrix::StackedRows>(std::move(sources));
}

/// Collective. The sum of the variables' Gram matrices, with the weights as they have come out.
std::optional<linalg::Dense> join_grams(const parallel::Communicator& comm, std::span<FieldRows> fields) {
  std::vector<linalg::Dense> grams;
  for (FieldRows& field : fields) {
    if (auto own = field.sums.value().take_gram(comm, comm.sum(linalg::dot(field.weights, field.squares))))
      grams.push_back(std::move(*own));
  }
  if (grams.size() < fields.size()) return std::nullopt;
  return linalg::sum_of(std::move(grams));
}

/// Collective. Where bands are read, only now is it known whether the patterns fit beside one.
void check_room_for_patterns(const runtime::Machine& machine, const MatrixPlan& plan,
                             const PreparedMatrix& matrix) {
  const double patterns = 8 * real(std::ssize(matrix.rows->weights()) * plan.pattern_columns);
  const bool fit = patterns + solve::finish_bytes(plan.job) <= real(matrix.spare_bytes(machine));
  machine.require_scratch(fit ? 0 : patterns);
}

/// Collective.
void fill_gaps(runtime::RunContext& context, const Pipeline& pipeline, PreparedMatrix& matrix,
               parallel::Progress& progress) {
  parallel::ThreadPool& pool = context.machine().pool();
  methods::GapFilling& filling = matrix.report.filling.emplace(methods::settle_gaps(
      context.comm(), pool, *matrix.rows,
      joined_labels(pipeline, [&](Index variable) { return std::span(matrix.fields[variable].points); }),
      pipeline.sampling().samples().adjacency(), pipeline.preparation().fill_modes, progress,
      context.journal(), "filling" + runtime::of_side(pipeline.side())));
  report_filling(filling, context.journal(), runtime::of_side(pipeline.side()));
  const results::TermLayout layout = pipeline.terms();
  context.comm().agree([&] {
    for (FieldRows& field : matrix.fields) {
      const std::vector<double> shifts =
          field.fill_gaps(pool, filling.model, pipeline.preparation().anomaly != Anomaly::none);
      field.terms.read([&](Range rows, linalg::ConstView terms) {
        for (Index i = 0; i < rows.size(); ++i)
          field.means[rows.begin + i] +=
              shifts[rows.begin + i] * (layout.has_scale ? terms(i, layout.scale_column()) : 1);
      });
    }
  });
  filling.model.basis = linalg::Dense(0, filling.model.basis.cols());
}

}  // namespace

OpenMatrix::OpenMatrix(runtime::RunContext& context, const spec::Input& input, const spec::Matrix& spec)
    : OpenMatrix(
          context,
          open_transformed(context, input, spec.preparation, spec.weights.variable, false, context.journal()),
          spec) {}

OpenMatrix::OpenMatrix(runtime::RunContext& context, TransformedFields fields, const spec::Matrix& spec)
    : pipeline(context.comm(), std::move(fields), spec.preparation, std::nullopt, context.journal()),
      balance(spec.balance) {
  weights = context.comm().from_root([&] {
    if (const dataset::Field& source = pipeline.fields()[0].source; pipeline.sampling().sample_count() < 2)
      throw input_error(
          "{} has only 1 sample{}, and EOFs need 2 or more. Check the inputs, the selection and the sample "
          "axis (<time-dim>).",
          source.subject(),
          pipeline.sampling().filter() ? " once it is filtered"
          : source.columns() > 1       ? " once it is averaged"
                                       : "");
    if (!spec.preparation.by_member && spec.preparation.anomaly != Anomaly::none &&
        has_models(pipeline.fields()[0]))
      context.journal().notice(
          "The members share one mean and climatology, so the differences between theirs count as variance. "
          "<by-member true> gives each its own.");
    std::vector<dataset::WeightRecipe> recipes;
    for (const TransformedField& transformed : pipeline.fields()) {
      const dataset::Field& field = transformed.field();
      const bool follows_index = spec.is_of_an_index && spec.weights.kind == Weights::automatic;
      recipes.push_back(dataset::choose_weights(
          field, follows_index ? dataset::weights_of_an_index(field) : spec.weights.kind, context.journal()));
    }
    return recipes;
  });
}

Index OpenMatrix::selected_points() const {
  Index points = 0;
  for (const TransformedField& transformed : pipeline.fields()) points += transformed.field().selected_points;
  return points;
}

std::vector<std::string> OpenMatrix::describe_weights() const {
  std::vector<std::string> texts;
  for (Index i = 0; i < pipeline.size(); ++i)
    texts.push_back((pipeline.size() > 1 ? "for " + pipeline.fields()[i].name() + ", " : "") +
                    weights[i].description);
  return texts;
}

Workload OpenMatrix::workload(const SvdOptions& svd, const runtime::RunContext& context) const {
  const bool iterates = pipeline.preparation().gaps == Gaps::iterate;
  Workload work{.column_sources = pipeline.column_sources(),
                .samples = pipeline.sampling().sample_count(),
                .svd = svd,
                .terms = pipeline.terms().size(),
                .rewrites_rows = iterates || !pipeline.bands().empty(),
                .has_more_per_row = iterates || pipeline.size() > 1,
                .keeps_progress = !context.run().checkpoints.folder.empty()};
  work.parts = band_footprints(context.machine(), pipeline, work.keeps_progress);
  append(work.parts, pipeline.filter_footprints(context.machine().threads()));
  if (iterates)
    work.parts.push_back(
        {"gap filling",
         methods::gap_filling_bytes(selected_points(), work.samples, pipeline.preparation().fill_modes,
                                    context.machine().threads()),
         0, phase::preparing});
  return work;
}

PreparedMatrix prepare_matrix(runtime::RunContext& context, OpenMatrix& open, const Workload& workload,
                              MatrixPlan plan, parallel::Progress& progress, io::ReadLog* log) {
  PreparedMatrix matrix = begin_matrix(context, open, {&progress, log});
  MatrixRows rows =
      read_rows(context.machine(), open.pipeline, workload, plan, context.journal(), matrix.resumption);
  matrix.report.reading += rows.report;
  matrix.fields = std::move(rows.fields);
  open.pipeline.drop_empty_steps(context.comm(), rows.step_has_value, context.journal());
  complete_matrix(context, open, workload, plan, matrix);
  return matrix;
}

PreparedMatrix begin_matrix(runtime::RunContext& context, OpenMatrix& open, Resumption resumption) {
  Pipeline& pipeline = open.pipeline;
  Journal& journal = context.journal();
  for (const dataset::Field* field : pipeline.sources())
    journal.info("Reading {} from {}{}.", field->variable.name, counted(std::ssize(field->files), "file"),
                 field->timeline.calendar ? ", " + field->timeline.describe_span() : "");
  journal.info("Weights{}: {}.", runtime::of_side(pipeline.side()), join(open.describe_weights(), "; "));
  journal.end_phase("open");

  PreparedMatrix matrix;
  matrix.resumption = resumption;
  matrix.report.bands = band_means(context.machine(), pipeline, matrix.report.reading, journal, resumption);
  return matrix;
}

void complete_matrix(runtime::RunContext& context, const OpenMatrix& open, const Workload& workload,
                     const MatrixPlan& plan, PreparedMatrix& matrix) {
  const parallel::Communicator& comm = context.comm();
  const Pipeline& pipeline = open.pipeline;
  Journal& journal = context.journal();
  MatrixReport& report = matrix.report;
  if (const dataset::Timeline& timeline = pipeline.sampling().samples(); timeline.samples.size() == 1) {
    throw parallel::SharedError(
        input_error("{}: only {} has valid values, and EOFs need two samples or more. Add more data.",
                    pipeline.fields()[0].source.subject(), timeline.describe(timeline.samples[0])));
  }

  // Without its land the matrix may have fitted after all, and then any solver may be the fastest.
  matrix.is_presummed =
      plan.sums_early &&
      comm.sum<Index>(std::ranges::all_of(matrix.fields, &FieldRows::is_resident) ? 0 : 1) > 0;
  for (Index variable = 0; variable < pipeline.size(); ++variable)
    prepare_variable(context, open, workload, variable, matrix);
  stack(comm, open, matrix);
  if (matrix.is_presummed) matrix.gram = join_grams(comm, matrix.fields);
  report.streamed_bytes = matrix.rows->streamed_bytes();
  if (const Index streamed = comm.sum(report.streamed_bytes); streamed > 0)
    journal.info("{} of that does not fit in memory, and is streamed from {}.", byte_size(real(streamed)),
                 comm.sum(report.scratch_bytes) > 0 ? "scratch" : "the source");
  const auto has_gaps = [](const FieldRows& field) { return field.record().filled_values > 0; };
  report.has_gaps = std::ranges::any_of(matrix.fields, has_gaps);
  if (pipeline.preparation().gaps == Gaps::iterate && report.has_gaps) {
    fill_gaps(context, pipeline, matrix, *matrix.resumption.progress);
    stack(comm, open, matrix);
  }
  for (FieldRows& field : matrix.fields) field.squares = std::vector<double>();
  if (plan.bands.rows > 0 && !plan.patterns_fit) check_room_for_patterns(context.machine(), plan, matrix);
  journal.end_phase("prepare");
  context.check_sources();
}

std::unique_ptr<matrix::LinearOperator> PreparedMatrix::make_operator(runtime::Machine& machine,
                                                                      const Journal& journal) {
  using Access = matrix::CpuOperator::Access;
  auto plain = std::make_unique<matrix::CpuOperator>(machine.comm(), machine.pool(), *rows, journal,
                                                     is_presummed ? Access::read : Access::lent);
  if (!is_presummed) return plain;
  if (fields[0].bands() == nullptr)
    return std::make_unique<matrix::PresummedOperator>(std::move(plain), std::exchange(gram, {}));
  std::vector<const BandedRows*> variables;
  for (const FieldRows& field : fields) variables.push_back(field.bands());
  return std::make_unique<BandOperator>(std::move(plain), std::exchange(gram, {}), std::move(variables),
                                        resumption, journal);
}

Index PreparedMatrix::spare_bytes(const runtime::Machine& machine) const {
  return machine.spare_after_reading(reserved_bytes());
}

Index PreparedMatrix::reserved_bytes() const {
  // Writing needs the rows' places and their order, but no band.
  Index reserved = 3 * bytes_of<Index> * std::ssize(rows->weights());
  for (const FieldRows& field : fields) {
    if (field.bands() != nullptr) reserved = std::max(reserved, field.bands()->sweep_bytes());
  }
  return reserved;
}

MatrixReport PreparedMatrix::take_report() {
  for (const FieldRows& field : fields) {
    if (field.bands() != nullptr) report.reading += field.bands()->report();
  }
  return std::move(report);
}

std::vector<methods::Part> PreparedMatrix::take_parts(runtime::Machine& machine, bool with_row_moments) {
  std::vector<methods::Part> parts;
  for (FieldRows& field : fields) {
    const Index first_row = parts.empty() ? 0 : parts.back().first_row + std::ssize(parts.back().points);
    RowMoments moments = with_row_moments ? take_moments(machine, field) : RowMoments();
    parts.push_back({first_row, std::move(field.points), std::move(field.means), std::move(field.weights),
                     std::move(field.terms), std::move(moments.means), std::move(moments.norms)});
  }
  return parts;
}

std::vector<Index> joined_labels(const Pipeline& pipeline,
                                 const std::function<std::span<const Index>(Index)>& points_of) {
  std::vector<Index> labels;
  Index count = 0;
  for (Index variable = 0; variable < pipeline.size(); ++variable) count += std::ssize(points_of(variable));
  labels.reserve(count);
  for (Index variable = 0, earlier = 0; variable < pipeline.size();
       earlier += volume(pipeline.column_sources()[variable++].layout().grid)) {
    for (const Index point : points_of(variable)) labels.push_back(earlier + point);
  }
  return labels;
}

}  // namespace eofkit::analysis
