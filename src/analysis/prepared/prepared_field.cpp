#include "analysis/prepared/prepared_field.hpp"

#include "analysis/band_means.hpp"
#include "analysis/grids/regridder.hpp"
#include "analysis/prepared_matrix.hpp"
#include "results/fields/prepared_attributes.hpp"

namespace eofkit::analysis {

PreparedField::PreparedField(runtime::RunContext& context,
                             const std::optional<spec::Preparation>& preparation,
                             const spec::NamedVariable& weight_variable)
    : context_(context) {
  if (preparation) {
    prepare(open_transformed(context, context.run().input, *preparation, weight_variable, false,
                             context.journal()),
            *preparation);
  } else {
    stored_.emplace(written_.emplace_back(context.open(weight_variable)));
  }
  // Blocks of rows are written as they come, so the rows form no grid.
  for (dataset::Field& field : written_) field.rows.longitudes.clear();
}

PreparedField::PreparedField(runtime::RunContext& context, TransformedFields fields,
                             const spec::Preparation& preparation)
    : context_(context) {
  prepare(std::move(fields), preparation);
}

void PreparedField::prepare(TransformedFields fields, const spec::Preparation& preparation) {
  const Pipeline& steps = pipeline_.emplace(context_.comm(), std::move(fields), preparation, std::nullopt,
                                            context_.journal(), Purpose::values);
  for (const transform::TransformedField& transformed : steps.fields()) {
    dataset::Field& field = written_.emplace_back(transformed.field());
    field.timeline = steps.sampling().samples();
    field.variable.attributes = results::prepared_attributes(transformed, preparation);
    field.variable.type = transformed.fits_float32() ? ValueType::float32 : ValueType::float64;
    for (dataset::SourceFile& file : field.files) {
      file.type = field.variable.type;
      file.encoding.packing = {};
    }
  }
}

Attributes PreparedField::provenance() const {
  return runtime::provenance(context_.run().command,
                             pipeline_ ? pipeline_->sources() : std::vector{&written_[0]},
                             context_.journal());
}

bool PreparedField::is_of_maps() const {
  if (!pipeline_) return true;
  const spec::Preparation& steps = pipeline_->preparation();
  return steps.gaps == Gaps::keep && !steps.min_valid && steps.anomaly == Anomaly::none &&
         !steps.remove_mean && !steps.season && !steps.detrend && !steps.filter && !steps.standardize &&
         !pipeline_->holds_source_steps();
}

bool PreparedField::takes_one_pass() const {
  return !pipeline_ || (pipeline_->preparation().resample == Resample::none &&
                        pipeline_->preparation().vertical == Vertical::none);
}

bool PreparedField::read(load::Survey& survey, const std::function<void()>& pass) {
  const parallel::Communicator& comm = context_.comm();
  pass();
  if (!pipeline_) return true;
  const std::vector<std::string> reasons = survey.files().reasons_to_reread(comm);
  for (const std::string& reason : reasons) context_.journal().notice(reason);
  const auto has_partial_means = [&] {
    return comm.sum<Index>(survey.files().steps().has_partial_means ? 1 : 0) > 0;
  };
  if (!reasons.empty() && !has_partial_means()) pass();
  if (!has_partial_means()) return true;
  finish(survey);
  note_partial_means(context_.journal());
  pipeline_->hold_source_steps(comm);
  return false;
}

bool PreparedField::finish(const load::Survey& survey) {
  reading.counts += survey.counts();
  if (!survey.check_values()) return false;
  if (!pipeline_ || !pipeline_->preparation().to_grid) return true;
  // Valid values may cover too little of every new cell.
  const bool has_value =
      std::ranges::any_of(survey.files().steps().has_value, [](const auto& flag) { return flag != 0; });
  return context_.comm().sum<Index>(has_value ? 1 : 0) > 0;
}

void PreparedField::refuse_empty(Index variable) const {
  if (pipeline_ && pipeline_->preparation().to_grid)
    throw parallel::SharedError(missing_on_new_grid(source(variable).source()));
  throw parallel::SharedError(
      input_error("{}: every selected value is missing. Check the data and the selection.",
                  source(variable).source().subject()));
}

void PreparedField::judge_steps(Index variable, std::vector<Index> step_has_value) const {
  const Index empty = std::ranges::count(step_has_value, 0);
  if (empty == std::ssize(step_has_value)) refuse_empty(variable);
  if (empty > 0 && stops_at_empty_steps) throw EmptySteps{std::move(step_has_value)};
}

Workload PreparedField::workload(Index variable) const {
  const Pipeline& steps = pipeline_.value();
  const bool iterates = steps.preparation().gaps == Gaps::iterate;
  Workload work{.column_sources = steps.column_sources().subspan(variable, 1),
                .samples = steps.sampling().sample_count(),
                .svd = {.modes = 1},
                .solves = false,
                .terms = steps.terms().size() + (steps.preparation().base ? 1 : 0),
                .rewrites_rows = iterates || !steps.bands().empty(),
                .has_more_per_row = true};
  work.parts = band_footprints(context_.machine(), steps);
  append(work.parts, steps.filter_footprints(context_.machine().threads()));
  if (iterates)
    work.parts.push_back(
        {"gap filling",
         methods::gap_filling_bytes(source(variable).points(), work.samples, steps.preparation().fill_modes,
                                    context_.machine().threads()),
         0, phase::preparing});
  return work;
}

void PreparedField::read_bands() {
  if (bands_.empty()) bands_ = band_means(context_.machine(), pipeline(), reading, context_.journal());
}

StepRecipe PreparedField::recipe(Index variable) {
  return context_.comm().agree([&] {
    StepRecipe recipe = pipeline().recipe(variable, pipeline().terms().trend_origin);
    if (bands_.empty()) return recipe;
    const transform::TransformedField& transformed = pipeline().fields()[variable];
    if (const std::optional<Index> step = add_band_with_gaps(bands_[variable], transformed, recipe))
      context_.journal().notice(
          "{} is missing wherever the band of <remove-mean> has no valid point, first on {}.",
          transformed.name(), transformed.steps.timeline.describe(transformed.steps.timeline.samples[*step]));
    return recipe;
  });
}

void PreparedField::judge(Index variable, const StepRecipe& recipe, const transform::Record& record,
                          Index kept_points) {
  context_.comm().from_root([&] {
    filled_values = record.filled_values;
    judge_rows(record, kept_points, recipe, pipeline().fields()[variable], pipeline(), context_.journal());
  });
}

void PreparedField::commit(results::Stats stats) const {
  runtime::add_counts(stats, io::ReadCounts(reading.counts) += reading.probed);
  context_.finish(std::move(stats));
}

}  // namespace eofkit::analysis
