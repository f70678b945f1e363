#include "analysis/band_means.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "analysis/field_rows.hpp"
#include "cf/cell_geometry.hpp"
#include "dataset/weights/layers.hpp"
#include "dataset/weights/point_weights.hpp"
#include "transform/weighted_means.hpp"

namespace eofkit::analysis {
namespace {

using linalg::Dense;

Index level_count(const dataset::Field& field) {
  const auto axis = dataset::level_axis(field);
  return axis ? field.selection.cropped_length(*axis, field.grid.axes[*axis].length) : 1;
}

/// Each thread's sums and weights for every step and level, and the means in three forms.
Footprint band_sums(const Pipeline& pipeline, Index variable, int threads) {
  const Index means =
      std::ssize(pipeline.sampling().roles()) * level_count(pipeline.bands()[variable].field());
  return {"band sums", 8 * real(means * (2 * threads + 3)), 0, phase::finishing};
}

Workload band_workload(const runtime::Machine& machine, const Pipeline& pipeline, Index variable,
                       bool keeps_progress) {
  return {.column_sources = pipeline.band_sources().subspan(variable, 1),
          .samples = std::ssize(pipeline.sampling().roles()),
          .svd = {.modes = 1},
          .solves = false,
          .writes_patterns = false,
          .terms = pipeline.sampling().cycle().terms(),
          .parts = {band_sums(pipeline, variable, machine.threads())},
          .rewrites_rows = true,
          .keeps_progress = keeps_progress};
}

/// Areas, or where the grid has none, the cosines of its latitudes. Stations weigh the same.
dataset::WeightRecipe band_weights(const dataset::Field& field, Journal& journal) {
  if (cf::holds_stations(field.schema, field.variable))
    return dataset::choose_weights(field, Weights::none, journal);
  try {
    return dataset::choose_weights(field, Weights::area, journal);
  } catch (const Error&) {
    journal.notice("{} has no cell areas, so <remove-mean> weights by the cosine of latitude.",
                   field.subject());
    return dataset::choose_weights(field, Weights::coslat, journal);
  }
}

/// Gives a notice if the axes of a grid leave out much of the band. Other grids are not judged.
void note_coverage(const dataset::Field& field, const spec::Given<cf::Interval>& wanted, Journal& journal) {
  const auto cells_along = [&](cf::Role role) {
    const auto position = field.grid.axis_for(role);
    return position
               ? cf::cell_sizes(role, field.grid.axes[*position].centres, field.grid.axes[*position].bounds)
               : cf::CellSizes();
  };

  const auto area_within = [&](cf::Cell cell) {
    const auto sine = [&](double latitude) {
      return std::sin(std::clamp(std::clamp(latitude, wanted.low, wanted.high), -90.0, 90.0) *
                      std::numbers::pi / 180);
    };
    return sine(cell.high) - sine(cell.low);
  };
  const std::vector<cf::Cell> rows = cells_along(cf::Role::latitude).cells;
  const std::vector<double> widths = cells_along(cf::Role::longitude).sizes;
  const double share = std::transform_reduce(rows.begin(), rows.end(), 0.0, std::plus(), area_within) /
                       area_within({-90, 90}) *
                       (widths.empty() ? 1 : std::reduce(widths.begin(), widths.end()) / 360);
  if (!rows.empty() && share < 0.9)
    journal.notice("{} covers only {:.0f}% of the band of {}, so the mean is that of this part.",
                   field.subject(), 100 * share, wanted.words);
}

template <class Value>
results::Band band_of(runtime::Machine& machine, Pipeline& pipeline, Index variable, load::ReadReport& report,
                      Journal& journal, Resumption resumption) {
  const parallel::Communicator& comm = machine.comm();
  const transform::TransformedField& transformed = pipeline.bands()[variable];
  const dataset::WeightRecipe weights = comm.from_root([&] {
    dataset::WeightRecipe recipe = band_weights(transformed.field(), journal);
    note_coverage(transformed.field(), pipeline.preparation().remove_mean.value(), journal);
    return recipe;
  });
  const Workload workload = band_workload(machine, pipeline, variable, resumption.is_on());
  MatrixPlan plan = plan_matrix(machine, workload);
  MatrixRows loaded = read_rows(machine, pipeline, workload, plan, journal, resumption);
  report += loaded.report;

  Journal silent;
  transform::Sampling sampling = pipeline.sampling().step_by_step();
  sampling.drop_empty_steps(loaded.step_has_value, silent);
  const Index levels = level_count(transformed.field());
  results::Band band{Dense(std::ssize(sampling.roles()), levels), Dense(sampling.cycle().terms(), levels),
                     Dense(sampling.cycle().terms(), levels)};
  std::ranges::fill(band.anomalies.storage(), NAN);
  if (sampling.sample_count() == 0) return band;
  FieldRows& field = loaded.fields[0];
  field.prepare(machine, transformed.field(), pipeline.band_recipe(variable, sampling), silent);
  if (field.total_points() == 0) return band;
  field.weights = dataset::weights_at(comm, transformed.field(), weights, field.points);

  const transform::BandMeans columns = band_levels(transformed);
  const auto level_of = [&](Index row) { return columns.column_at(field.points[row]); };
  // The means lie level after level.
  using transform::WeightedMeans;
  const Index samples = sampling.sample_count();
  std::vector<WeightedMeans> anomalies(machine.pool().size(), WeightedMeans(samples * levels));
  WeightedMeans climatology(band.climatology.rows() * levels);
  comm.agree([&] {
    field.source().sweep([&](const linalg::Panel& panel, Index first_row) {
      const auto rows = std::get<std::span<const Value* const>>(panel.rows);
      machine.pool().share(panel.size(), [&](Range share, int worker) {
        for (Index i = share.begin; i < share.end; ++i)
          anomalies[worker].add_to_each(level_of(first_row + i) * samples, std::span(rows[i], samples),
                                        panel.weights[i]);
      });
    });
    field.terms.read([&](Range rows, linalg::ConstView terms) {
      std::vector<double> own(terms.cols);
      for (Index i = 0; i < terms.rows; ++i) {
        const Index level = level_of(rows.begin + i);
        for (Index j = 0; j < terms.cols; ++j) {
          own[j] = terms(i, j);
          band.points(j, level) += std::isnan(own[j]) ? 0 : 1;
        }
        climatology.add_to_each<double>(level * terms.cols, own, field.weights[rows.begin + i]);
      }
    });
  });
  const std::vector<double> by_sample = WeightedMeans::over_all(comm, std::move(anomalies));
  for (Index step = 0; step < band.anomalies.rows(); ++step) {
    const Index sample = sampling.roles()[step].sample;
    for (Index level = 0; level < levels && sample != transform::StepRole::unused; ++level)
      band.anomalies(step, level) = by_sample[level * samples + sample];
  }
  const std::vector<double> by_term = WeightedMeans::over_all(comm, {climatology});
  const Index terms = band.climatology.rows();
  band.climatology = Dense(linalg::ConstView{by_term.data(), terms, levels, terms});
  comm.all_reduce(band.points.storage(), parallel::Reduce::sum);
  return band;
}

}  // namespace

Footprints band_footprints(const runtime::Machine& machine, const Pipeline& pipeline, bool keeps_progress) {
  if (pipeline.bands().empty()) return {};
  const Index spare = machine.spare();
  Footprint pass = {"band pass", 0, 0, phase::before};
  Footprint means = {"band means"};
  for (Index variable = 0; variable < std::ssize(pipeline.bands()); ++variable) {
    const Workload workload = band_workload(machine, pipeline, variable, keeps_progress);
    pass.least = std::max(pass.least, machine.comm().from_root([&] {
      return plan_for_ranks(workload, machine.comm().size(), machine.threads(), spare).least;
    }));
    // A recipe has a copy.
    means.least += 2 * 8 * real(workload.samples * level_count(pipeline.bands()[variable].field()));
  }
  return {pass, means};
}

std::vector<results::Band> band_means(runtime::Machine& machine, Pipeline& pipeline, load::ReadReport& report,
                                      Journal& journal, Resumption resumption) {
  std::vector<results::Band> bands;
  for (Index variable = 0; variable < std::ssize(pipeline.bands()); ++variable) {
    bands.push_back((pipeline.fits_float32() ? band_of<float> : band_of<double>)(machine, pipeline, variable,
                                                                                 report, journal,
                                                                                 resumption));
    parallel::release_free_memory();
    journal.end_phase("prepare");
  }
  return bands;
}

transform::BandMeans band_levels(const transform::TransformedField& transformed) {
  const dataset::Field& own = transformed.after(transformed.transforms.size() - (transformed.match ? 1 : 0));
  const auto axis = dataset::level_axis(own);
  if (!axis) return {};
  const auto column_of = [&](Index index) { return own.selection.points.places(*axis, {0, index}).size(); };
  const Shape strides = strides_of(transformed.field().grid.shape());
  transform::BandMeans levels{.column_of_level = {}};
  if (!transformed.match) {
    levels.level_stride = strides[*axis];
    for (Index index = 0; index < own.grid.axes[*axis].length; ++index)
      levels.column_of_level.push_back(column_of(index));
    return levels;
  }
  const std::vector<dataset::GridMatch::TargetAxis>& axes = transformed.match->axes;
  const auto target = std::ranges::find(axes, *axis, &dataset::GridMatch::TargetAxis::source);
  if (target == axes.end()) return {};
  levels.level_stride = strides[target - axes.begin()];
  for (const Index index : target->indices)
    levels.column_of_level.push_back(column_of(std::max<Index>(0, index)));
  return levels;
}

std::optional<Index> add_band_with_gaps(const results::Band& band,
                                        const transform::TransformedField& transformed, StepRecipe& recipe) {
  std::optional<Index> first_gap;
  recipe.band = band_levels(transformed);
  recipe.band.values = Dense(recipe.parts(), band.anomalies.cols());
  for (Index part = 0; part < recipe.parts(); ++part) {
    const Index step = recipe.step_of_part[part];
    bool has_value = recipe.sample_of_part[part] == transform::Recipe::no_sample;
    for (Index level = 0; level < band.anomalies.cols(); ++level) {
      recipe.band.values(part, level) = band.anomalies(step, level);
      has_value = has_value || !std::isnan(band.anomalies(step, level));
    }
    if (!has_value && !first_gap) first_gap = step;
  }
  return first_gap;
}

void add_band(const results::Band& band, const transform::TransformedField& transformed, StepRecipe& recipe) {
  if (const std::optional<Index> step = add_band_with_gaps(band, transformed, recipe)) {
    throw input_error("{} has no valid point in the band of <remove-mean> on {}. Widen the band.",
                      transformed.source.subject(),
                      transformed.steps.timeline.describe(transformed.steps.timeline.samples[*step]));
  }
}

}  // namespace eofkit::analysis
