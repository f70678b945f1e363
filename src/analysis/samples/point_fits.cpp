#include "analysis/samples/point_fits.hpp"

#include <cmath>

#include "analysis/prepared/sheet_pass.hpp"
#include "core/vectorised.hpp"

namespace eofkit::analysis {
namespace {

bool removes_mean(const StepRecipe& recipe) { return recipe.centres || !recipe.trend_years.empty(); }

/// Those of the recipe but for the scale.
Index subtracted_terms(const StepRecipe& recipe) { return recipe.terms() - (recipe.standardizes ? 1 : 0); }

EOFKIT_VECTORISED void subtract_term(double weight, const double* term, std::span<double> values) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= weight * term[i];
}

EOFKIT_VECTORISED void scale_by(const double* factors, std::span<double> values) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i];
}

}  // namespace

bool PointFits::suit(const PreparedField& field) {
  const spec::Preparation& steps = field.pipeline().preparation();
  return steps.gaps != Gaps::mean && steps.gaps != Gaps::iterate && steps.resample == Resample::none &&
         !steps.remove_mean && !steps.season && !steps.filter && !steps.by_member;
}

double PointFits::bytes(const PreparedField& field, Index places) {
  const Pipeline& steps = field.pipeline();
  return real(places * (steps.terms().size() + 3) * bytes_of<double>) +
         real(steps.sampling().sample_count() * (cf::harmonic_terms + 6) * bytes_of<Weight>);
}

PointFits::PointFits(const StepRecipe& recipe, Index places)
    : columns_(recipe.samples),
      weights_(recipe.samples),
      terms_(places, subtracted_terms(recipe) + (removes_mean(recipe) ? 1 : 0)),
      factors_(places, NAN) {
  std::vector<Index> column_of_part;
  for (const transform::ColumnRun& run : recipe.columns) append(column_of_part, offsets_of(run.columns));
  const auto for_each_sample = [&](const auto& visit) {
    for (Index part = 0; part < recipe.parts(); ++part) {
      if (recipe.sample_of_part[part] != StepRecipe::no_sample) visit(recipe.sample_of_part[part], part);
    }
  };
  for_each_sample([&](Index sample, Index part) { columns_[sample] = column_of_part[part]; });

  // A term's weights are what the cycle takes from zeros when that term alone is 1.
  transform::Cycle::Workspace workspace;
  for (Index term = 0; term < recipe.cycle.terms(); ++term) {
    std::vector<double> coefficients(recipe.cycle.terms());
    std::vector<double> left(recipe.parts());
    coefficients[term] = 1;
    recipe.cycle.remove({left}, coefficients, workspace);
    for_each_sample([&](Index sample, Index part) {
      if (left[part] != 0) weights_[sample].push_back({term, -left[part]});
    });
  }
  for (Index sample = 0; sample < recipe.samples; ++sample) {
    if (removes_mean(recipe)) weights_[sample].push_back({terms_.cols() - 1, 1});
    if (!recipe.trend_years.empty())
      weights_[sample].push_back({recipe.cycle.terms(), recipe.trend_years[sample]});
  }
}

void PointFits::keep(const StepRecipe& recipe, std::span<const Index> places, std::span<const double> means,
                     std::span<const double> squares, linalg::ConstView terms) {
  for (Index i = 0; i < std::ssize(places); ++i) {
    if (squares[i] < 0) continue;
    for (Index term = 0; term < subtracted_terms(recipe); ++term) terms_(places[i], term) = terms(i, term);
    if (removes_mean(recipe)) terms_(places[i], terms_.cols() - 1) = means[i];
    // A series of which only rounding is left is exactly 0.
    factors_[places[i]] = squares[i] == 0 ? 0 : recipe.standardizes ? 1 / terms(i, terms.cols - 1) : 1;
  }
}

std::optional<PointFits> PointFits::fit(PreparedField& field, Index variable, Index places,
                                        Footprints parts) {
  const StepRecipe recipe = field.recipe(variable);
  PointFits fits(recipe, places);
  SheetPass(field, variable, {.thread_bytes = 1, .parts = std::move(parts)})
      .fit(std::bind_front(&PointFits::keep, &fits, std::cref(recipe)));
  // Harmonics that are fitted to a base with gaps make gaps of the values that they cannot reach.
  const spec::Preparation& steps = field.pipeline().preparation();
  if (steps.anomaly == Anomaly::daily && steps.base && field.filled_values > 0) return std::nullopt;
  return fits;
}

void PointFits::apply(Index sample, Index first, std::span<double> values) const {
  for (const Weight& weight : weights_[sample])
    subtract_term(weight.value, &terms_.col(weight.term)[first], values);
  scale_by(&factors_[first], values);
}

}  // namespace eofkit::analysis
