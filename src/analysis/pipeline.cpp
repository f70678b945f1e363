#include "analysis/pipeline.hpp"

#include <cmath>
#include <set>

#include "analysis/grids/regridder.hpp"
#include "analysis/sides/common_steps.hpp"
#include "core/text.hpp"
#include "dataset/time/periods.hpp"
#include "runtime/sides.hpp"

namespace eofkit::analysis {

using transform::StepRole;
using transform::TransformedField;

namespace {

/// The cycle for the steps that are sampled is fitted to those alone, since `project` reads no others.
std::vector<transform::CycleGuard> guards_for(const dataset::Timeline& timeline,
                                              std::span<const dataset::Sample> steps,
                                              const std::vector<bool>& is_sampled,
                                              const dataset::PeriodStart& start_of) {
  if (!start_of || steps.empty()) return {};
  const dataset::Periods periods = dataset::periods_of(timeline, steps, start_of);
  const cf::Calendar calendar = timeline.calendar.value();
  std::vector<transform::CycleGuard> guards;
  for (const bool for_samples : {false, true}) {
    std::set<Index> own;
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (is_sampled[step] == for_samples && periods.of_slot[step] >= 0) own.insert(periods.of_slot[step]);
    }
    std::vector<transform::Cycle::Part> slots;
    std::vector<Index> period_of_slot;
    for (std::size_t slot = 0; slot < periods.middles.size() && !own.empty(); ++slot) {
      const bool is_own = own.contains(periods.of_slot[slot]);
      const cf::Instant middle = periods.middles[slot];
      slots.push_back({periods.cycle.group_at(calendar, middle).value(), is_own || !for_samples,
                       cf::years_at(calendar, middle)});
      period_of_slot.push_back(is_own ? periods.of_slot[slot] : transform::CycleGuard::no_period);
    }
    if (!own.empty()) guards.emplace_back(periods.cycle, std::move(slots), std::move(period_of_slot));
  }
  return guards;
}

/// For --by-member.
void check_members(const dataset::Field& source, const transform::Sampling& sampling) {
  if (source.member_dimensions.empty())
    throw input_error("<by-member true> needs members. Name their axis with <sample-dim>.");
  if (sampling.cycle().terms() == 0) return;
  const dataset::Timeline& steps = sampling.steps();
  std::set<std::pair<Index, Index>> in_base;  // Members and groups.
  for (std::size_t step = 0; step < steps.samples.size(); ++step) {
    if (sampling.roles()[step].in_base)
      in_base.emplace(steps.samples[step].member, sampling.roles()[step].group);
  }
  for (std::size_t step = 0; step < steps.samples.size(); ++step) {
    const dataset::Sample& sample = steps.samples[step];
    const StepRole& role = sampling.roles()[step];
    if (role.unfiltered == StepRole::unused || in_base.contains({sample.member, role.group})) continue;
    throw input_error(
        "{}: <base> has no step of this member for the climatology of {}. Choose a period that all have.",
        source.files[sample.file].path, steps.describe(sample));
  }
}

std::vector<Index> members_of(const dataset::Timeline& timeline, std::span<const Index> samples) {
  std::vector<Index> members;
  for (const Index sample : samples) members.push_back(timeline.samples[sample].member);
  return members;
}

}  // namespace

Pipeline::Pipeline(const parallel::Communicator& comm, TransformedFields fields,
                   spec::Preparation preparation, const std::optional<cf::AnnualCycle>& given,
                   Journal& journal, Purpose purpose)
    : preparation_(std::move(preparation)), purpose_(purpose), fields_(std::move(fields)) {
  std::vector<TransformedField>& boxes = fields_.boxes;
  comm.agree([&] {
    if (boxes.size() > 1) keep_common_steps(std::array{&fields_}, journal);
    const TransformedField& first = boxes[0];
    sampling_ = about(first.source.subject(), [&] {
      return transform::Sampling(first.steps, first.source.timeline, preparation_, given, journal);
    });
    if (preparation_.by_member) check_members(first.source, sampling_);
    const std::vector<bool> is_needed = sampling_.keep_needed_steps();
    for (Index variable = 0; variable < std::ssize(boxes); ++variable)
      fields_.keep_steps(variable, is_needed);
  });
  if (preparation_.base && preparation_.anomaly == Anomaly::mean && fields_.bands.empty() &&
      purpose == Purpose::modes)
    journal.notice(
        "<base> changes nothing under <anomaly mean>, since each point is centred over all samples.");

  parts_ = load::Parts(sampling_, fields_.bands.empty() && !preparation_.by_member);
  make_column_sources(comm, false);
  if (have_holes()) hold_source_steps(comm);
}

void Pipeline::make_column_sources(const parallel::Communicator& comm, bool of_source_steps) {
  const Index value_size =
      std::ranges::all_of(fields(), &TransformedField::fits_float32) ? bytes_of<float> : bytes_of<double>;
  const auto make = [&](std::vector<TransformedField>& group, std::vector<load::ColumnSource>& sources) {
    sources.clear();
    for (TransformedField& transformed : group) {
      if (of_source_steps) {
        const auto& [steps, parts] = source_steps_.emplace_back(transform::each_sample(transformed.source),
                                                                load::Parts(transformed.source.columns()));
        sources.emplace_back(transformed, steps, parts, value_size);
      } else {
        transformed.align_operands();
        sources.emplace_back(transformed, transformed.steps, parts_, value_size);
      }
    }
  };
  comm.agree([&] {
    make(fields_.boxes, column_sources_);
    make(fields_.bands, band_sources_);
  });
}

bool Pipeline::have_holes() const {
  const auto are_in = [](const dataset::Timeline& timeline, const dataset::PeriodStart& start_of) {
    return start_of && dataset::periods_of(timeline, timeline.samples, start_of).have_holes;
  };
  return (parts_.are_pooled() && are_in(sampling_.steps(), sampling_.guarded_periods())) ||
         std::ranges::any_of(fields(), [&](const TransformedField& transformed) {
           return are_in(transformed.source.timeline, transform::period_starts(preparation_.resample));
         });
}

void Pipeline::hold_source_steps(const parallel::Communicator& comm) {
  make_column_sources(comm, true);
  parts_ = load::Parts(std::ssize(sampling_.roles()));
}

std::string Pipeline::whose(const TransformedField& variable) const {
  return (size() > 1 ? " of " + variable.name() : "") + runtime::of_side(side());
}

std::vector<const dataset::Field*> Pipeline::sources() const {
  std::vector<const dataset::Field*> all;
  for (const TransformedField& transformed : fields()) all.push_back(&transformed.source);
  return all;
}

results::TermLayout Pipeline::terms() const {
  results::TermLayout layout{.has_trend = preparation_.detrend, .has_scale = preparation_.standardize};
  if (sampling_.cycle().kind != cf::AnnualCycle::Kind::constant) layout.cycle = sampling_.cycle();
  const dataset::Timeline& timeline = sampling_.samples();
  for (const dataset::Sample& sample : timeline.samples)
    layout.trend_origin += timeline.trend_time(sample) / real(sampling_.sample_count());
  return layout;
}

Footprints Pipeline::filter_footprints(Index threads) const {
  if (!sampling_.filter()) return {};
  return {{"filter", transform::SeriesFilter::bytes(sampling_, threads) +
                         real(size() - 1) * transform::SeriesFilter::bytes(sampling_, 0)}};
}

void Pipeline::drop_empty_steps(const parallel::Communicator& comm, std::span<const Index> step_has_value,
                                Journal& journal) {
  const TransformedField& transformed = fields()[0];
  const dataset::Field& field = transformed.source;
  const auto empty = std::ranges::count(step_has_value, 0);
  comm.agree([&] {
    if (empty == std::ssize(step_has_value) && preparation_.to_grid) throw missing_on_new_grid(field);
    if (empty == std::ssize(step_has_value)) {
      throw input_error(
          "{}: every {}value is missing. Check the data, and its _FillValue, missing_value and valid range.",
          field.subject(),
          field.selected_points < volume(field.grid.shape()) || transformed.match ? "selected " : "");
    }
    if (empty == 0) return;
    if (preparation_.gaps == Gaps::iterate && !sampling_.has_seasons() && bands().empty() &&
        side() == FieldScope::all && std::ssize(step_has_value) - empty >= 2) {
      for (std::size_t step = 0; step < step_has_value.size(); ++step)
        empty_steps_ +=
            step_has_value[step] == 0 && sampling_.roles()[step].unfiltered != StepRole::unused ? 1 : 0;
      return journal.notice("{} no valid point, and will be filled from the samples before and after.",
                            counted(empty, "sample") + (empty > 1 ? " have" : " has"));
    }
    const dataset::Sample& first =
        transformed.steps.timeline.samples[std::ranges::find(step_has_value, 0) - step_has_value.begin()];
    journal.notice("Dropped {}{} with {}{} {} in {}.", counted(empty, "sample"),
                   side() == FieldScope::all ? "" : " of both fields",
                   preparation_.resample == Resample::none ? "no valid point" : "too many empty maps",
                   empty > 1 ? ", the first" : ":", transformed.steps.timeline.describe(first),
                   field.files[first.file].path);
    about(field.subject(), [&] { sampling_.drop_empty_steps(step_has_value, journal); });
    if (sampling_.sample_count() == 0)
      throw input_error("{}: every value in the chosen months is missing. Choose other months.",
                        field.subject());
  });
}

StepRecipe Pipeline::parts_of(const load::ColumnSource& column_source, const transform::Sampling& sampling,
                              cf::AnnualCycle cycle) const {
  StepRecipe recipe{{.width = parts_.width, .samples = sampling.sample_count()}};
  std::vector<transform::Cycle::Part> cycle_parts;
  std::vector<bool> is_added(parts_.count);
  const TransformedField& transformed = column_source.transformed();
  const dataset::Timeline& source = transformed.source.timeline;
  const bool resamples = !source_steps_.empty() && preparation_.resample != Resample::none;
  const auto add_column = [&](Index column) { recipe.add_columns(column, column_source.packing_of(column)); };
  std::vector<dataset::Sample> sources;
  std::vector<dataset::Sample> guarded;
  std::vector<bool> is_source_sampled;
  std::vector<bool> is_sampled;
  const dataset::PeriodStart seasons = parts_.are_pooled() ? nullptr : sampling.guarded_periods();
  const dataset::Timeline& steps = sampling.steps();
  for (Index step = 0; step < std::ssize(sampling.roles()); ++step) {
    const StepRole& role = sampling.roles()[step];
    const Index part = parts_.of_step[step];
    const bool is_in_sample = role.unfiltered != StepRole::unused;
    recipe.sampled_steps += is_in_sample ? 1 : 0;
    if (is_added[part] || (!is_in_sample && !(role.in_base && cycle.terms() > 0))) continue;
    is_added[part] = true;
    if (resamples) {
      for (Index i = transformed.steps.sources[step].begin; i < transformed.steps.sources[step].end; ++i) {
        add_column(column_source.first_column_of(i));
        sources.push_back(source.samples[i]);
      }
      recipe.source_ends.push_back(std::ssize(sources));
      is_source_sampled.resize(sources.size(), is_in_sample);
    } else {
      add_column(column_source.first_column_of(part));
    }
    recipe.sample_of_part.push_back(role.unfiltered);
    if (seasons) guarded.push_back(steps.samples[step]);
    is_sampled.push_back(is_in_sample);
    recipe.step_of_part.push_back(step);
    cycle_parts.push_back(
        {role.group, role.in_base,
         cycle.is_harmonic() ? cf::years_at(steps.calendar.value(), steps.samples[step].middle) : 0});
  }
  recipe.source_guards =
      guards_for(source, sources, is_source_sampled, transform::period_starts(preparation_.resample));
  recipe.season_guards = guards_for(steps, guarded, is_sampled, seasons);
  recipe.guards_months = cycle.kind == cf::AnnualCycle::Kind::monthly;
  if (preparation_.by_member) {
    const dataset::Timeline& samples = sampling.unfiltered();
    recipe.members = std::make_shared<const transform::MemberShifts>(
        cycle, cycle_parts, members_of(steps, recipe.step_of_part),
        members_of(samples, offsets_of({0, std::ssize(samples.samples)})));
  }
  recipe.cycle = transform::Cycle(std::move(cycle), std::move(cycle_parts));
  recipe.least_valid = least_valid(recipe);
  return recipe;
}

Index Pipeline::least_valid(const StepRecipe& recipe) const {
  const bool allows_gaps = preparation_.gaps == Gaps::mean || preparation_.gaps == Gaps::iterate;
  const double share = preparation_.gaps == Gaps::keep ? preparation_.min_valid.value_or(0)
                       : allows_gaps                   ? preparation_.min_valid.value_or(usual_min_valid)
                                                       : 1;
  const auto least = static_cast<Index>(std::ceil(share * real(recipe.sampled_steps - empty_steps_) - 1e-9));
  if (preparation_.gaps != Gaps::iterate || preparation_.min_valid) return least;
  // The modes reach any point whose own mean, climatology, trend and scale leave some of it to fit.
  return std::min(least, 2 * std::max<Index>(1, recipe.cycle.terms()) +
                             (preparation_.detrend || preparation_.standardize ? 8 : 0));
}

StepRecipe Pipeline::recipe(Index variable, double trend_origin) const {
  const bool keeps_base = purpose_ == Purpose::values && preparation_.base;
  StepRecipe recipe =
      parts_of(column_sources_[variable], sampling_, keeps_base ? sampling_.cycle() : terms().cycle);
  recipe.centres = purpose_ == Purpose::modes ? preparation_.anomaly != Anomaly::none
                                              : preparation_.anomaly == Anomaly::mean && !keeps_base;
  recipe.standardizes = preparation_.standardize;
  recipe.keeps_gaps = preparation_.gaps == Gaps::iterate || preparation_.gaps == Gaps::keep;
  for (const dataset::Sample& sample : sampling_.unfiltered().samples) {
    if (preparation_.detrend)
      recipe.trend_years.push_back(sampling_.unfiltered().trend_time(sample) - trend_origin);
  }
  if (sampling_.filter()) recipe.filter = std::make_shared<const transform::SeriesFilter>(sampling_);
  return recipe;
}

StepRecipe Pipeline::band_recipe(Index variable, const transform::Sampling& sampling) const {
  StepRecipe recipe = parts_of(band_sources_[variable], sampling, sampling.cycle());
  recipe.centres = false;
  recipe.keeps_gaps = true;
  return recipe;
}

}  // namespace eofkit::analysis
