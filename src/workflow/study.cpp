#include "workflow/study.hpp"

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "dataset/periods.hpp"

namespace eofkit::workflow {

using dataset::StepRole;
using dataset::Subject;

namespace {

/// The cycle for the steps that are sampled is fitted to those alone, since `project` reads no others.
std::vector<prepare::CycleGuard> guards_for(const dataset::Timeline& timeline,
                                            std::span<const dataset::Sample> steps,
                                            const std::vector<bool>& is_sampled,
                                            const dataset::PeriodStart& start_of) {
  if (!start_of || steps.empty()) return {};
  const dataset::Periods periods = dataset::periods_of(timeline, steps, start_of);
  const cf::Calendar calendar = timeline.calendar.value();
  std::vector<prepare::CycleGuard> guards;
  for (const bool for_samples : {false, true}) {
    std::set<Index> own;
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (is_sampled[step] == for_samples && periods.of_slot[step] >= 0) own.insert(periods.of_slot[step]);
    }
    std::vector<prepare::Cycle::Part> slots;
    std::vector<Index> period_of_slot;
    for (std::size_t slot = 0; slot < periods.middles.size() && !own.empty(); ++slot) {
      const bool is_own = own.contains(periods.of_slot[slot]);
      const cf::Instant middle = periods.middles[slot];
      slots.push_back({periods.cycle.group_at(calendar, middle).value(), is_own || !for_samples,
                       cf::years_at(calendar, middle)});
      period_of_slot.push_back(is_own ? periods.of_slot[slot] : prepare::CycleGuard::no_period);
    }
    if (!own.empty()) guards.emplace_back(periods.cycle, std::move(slots), std::move(period_of_slot));
  }
  return guards;
}

}  // namespace

Study::Study(const parallel::Communicator& comm, Subjects subjects, Preparation preparation,
             const std::optional<cf::AnnualCycle>& given, Journal& journal)
    : preparation_(std::move(preparation)), subjects_(std::move(subjects)) {
  std::vector<Subject>& boxes = subjects_.boxes;
  comm.agree([&] {
    if (boxes.size() > 1) keep_common_steps(journal);
    const Subject& first = boxes[0];
    sampling_ = about(first.source.subject(), [&] {
      return dataset::Sampling(first.steps, first.source.timeline, preparation_, given, journal);
    });
    const std::vector<bool> is_needed = sampling_.keep_needed_steps();
    for (Index variable = 0; variable < std::ssize(boxes); ++variable) keep_steps(variable, is_needed);
  });
  if (!preparation_.base.empty() && preparation_.anomaly == Anomaly::mean && subjects_.bands.empty())
    journal.notice(
        "--base changes nothing under --anomaly mean, since each point is centred over all samples.");

  parts_ = read::Parts(sampling_, subjects_.bands.empty());
  const bool is_float32 = std::ranges::all_of(boxes, [](const Subject& subject) {
    return subject.source.fits_float32() && std::abs(std::log10(std::abs(subject.multiplier))) < 12;
  });
  for (auto [group, feeds] : {std::pair(&subjects_.boxes, &feeds_), {&subjects_.bands, &band_feeds_}}) {
    for (Subject& subject : *group) {
      align_factors(comm, subject);
      feeds->push_back(comm.agree([&] {
        return read::Feed(subject, subject.steps, parts_, is_float32 ? bytes_of<float> : bytes_of<double>);
      }));
    }
  }
  if (have_holes()) hold_source_steps(comm);
}

bool Study::have_holes() const {
  const auto are_in = [](const dataset::Timeline& timeline, const dataset::PeriodStart& start_of) {
    return start_of && dataset::periods_of(timeline, timeline.samples, start_of).have_holes;
  };
  return (parts_.are_pooled() && are_in(sampling_.steps(), sampling_.guarded_periods())) ||
         std::ranges::any_of(subjects(), [&](const Subject& subject) {
           return are_in(subject.source.timeline, dataset::period_starts(preparation_.resample));
         });
}

void Study::hold_source_steps(const parallel::Communicator& comm) {
  comm.agree([&] {
    Journal silent;
    for (auto [group, feeds] : {std::pair(&subjects_.boxes, &feeds_), {&subjects_.bands, &band_feeds_}}) {
      for (std::size_t i = 0; i < group->size(); ++i) {
        Subject& subject = (*group)[i];
        const auto& [steps, parts] = source_steps_.emplace_back(
            dataset::steps_of(subject.source, Resample::none, silent), read::Parts(subject.source.columns()));
        (*feeds)[i] = read::Feed(subject, steps, parts, (*feeds)[i].layout().value_size);
      }
    }
  });
  parts_ = read::Parts(std::ssize(sampling_.roles()));
}

void Study::keep_steps(Index variable, const std::vector<bool>& is_kept) {
  for (std::vector<Subject>* group : {&subjects_.boxes, &subjects_.bands}) {
    if (!group->empty()) (*group)[variable].steps.keep(is_kept, (*group)[variable].source);
  }
}

void Study::keep_common_steps(Journal& journal) {
  const std::vector<Subject>& boxes = subjects_.boxes;
  const dataset::Timeline& first = boxes[0].steps.timeline;
  std::vector<std::vector<Index>> matches;
  std::vector<std::string> spans;
  for (const Subject& subject : boxes) {
    matches.push_back(about(boxes[0].name() + " and " + subject.name(),
                            [&] { return dataset::match_times(first, subject.steps.timeline); }));
    spans.push_back(fmt::format("{} has {} from {}", subject.name(), counted(subject.steps.size(), "step"),
                                subject.steps.timeline.describe_span()));
  }
  std::vector<Index> common = offsets_of({0, boxes[0].steps.size()});
  for (const std::vector<Index>& own : matches)
    std::erase_if(common, [&](Index step) { return own[step] < 0; });
  if (common.empty())
    throw input_error("the variables have no time in common: {}. Choose others.", join(spans, ", and "));
  if (std::ranges::any_of(boxes,
                          [&](const Subject& subject) { return subject.steps.size() > std::ssize(common); }))
    journal.notice(fmt::format("Using the {} that all variables have: {}.",
                               counted(std::ssize(common), "step"), join(spans, ", and ")));
  for (Index variable = 0; variable < std::ssize(boxes); ++variable) {
    std::vector<bool> is_common(boxes[variable].steps.size());
    for (const Index step : common) is_common[matches[variable][step]] = true;
    keep_steps(variable, is_common);
  }
}

std::vector<const dataset::Field*> Study::sources() const {
  std::vector<const dataset::Field*> all;
  for (const Subject& subject : subjects()) all.push_back(&subject.source);
  return all;
}

output::TermLayout Study::terms() const {
  output::TermLayout layout{.has_trend = preparation_.detrend, .has_scale = preparation_.standardize};
  if (sampling_.cycle().kind != cf::AnnualCycle::Kind::constant) layout.cycle = sampling_.cycle();
  const dataset::Timeline& timeline = sampling_.samples();
  for (const dataset::Sample& sample : timeline.samples)
    layout.trend_origin += timeline.trend_time(sample) / real(sampling_.sample_count());
  return layout;
}

void Study::drop_empty_steps(const parallel::Communicator& comm, std::span<const Index> step_has_value,
                             Journal& journal) {
  const Subject& subject = subjects()[0];
  const dataset::Field& field = subject.source;
  const auto empty = std::ranges::count(step_has_value, 0);
  comm.agree([&] {
    if (empty == std::ssize(step_has_value)) {
      throw input_error(
          "{}: every {}value is missing. Check the data, and its _FillValue, missing_value and valid range.",
          field.subject(),
          field.selected_points < volume(field.grid.shape()) || subject.regridding ? "selected " : "");
    }
    if (empty == 0) return;
    if (preparation_.gaps == Gaps::iterate && !sampling_.has_seasons() && bands().empty() &&
        std::ssize(step_has_value) - empty >= 2) {
      for (std::size_t step = 0; step < step_has_value.size(); ++step)
        empty_steps_ +=
            step_has_value[step] == 0 && sampling_.roles()[step].sample != StepRole::unused ? 1 : 0;
      return journal.notice(
          fmt::format("{} no valid point, and will be filled from the samples before and after.",
                      counted(empty, "sample") + (empty > 1 ? " have" : " has")));
    }
    const dataset::Sample& first =
        subject.steps.timeline.samples[std::ranges::find(step_has_value, 0) - step_has_value.begin()];
    journal.notice(
        fmt::format("Dropped {} with {}{} {} in {}.", counted(empty, "sample"),
                    preparation_.resample == Resample::none ? "no valid point" : "too many empty maps",
                    empty > 1 ? ", the first" : ":", subject.steps.timeline.describe(first),
                    field.files[first.file].path));
    about(field.subject(), [&] { sampling_.drop_empty_steps(step_has_value, journal); });
    if (sampling_.sample_count() == 0)
      throw input_error("{}: every value in the chosen months is missing. Choose other months.",
                        field.subject());
  });
}

StepRecipe Study::parts_of(const read::Feed& feed, const dataset::Sampling& sampling,
                           cf::AnnualCycle cycle) const {
  StepRecipe recipe{{.width = parts_.width, .samples = sampling.sample_count()}};
  std::vector<prepare::Cycle::Part> cycle_parts;
  std::vector<bool> is_added(parts_.count);
  const Subject& subject = feed.subject();
  const dataset::Timeline& source = subject.source.timeline;
  const bool resamples = !source_steps_.empty() && preparation_.resample != Resample::none;
  const auto add_column = [&](Index column) {
    recipe.add_columns(
        column, feed.reduction() == nullptr ? feed.source().file_at(column).encoding.packing : cf::Packing());
  };
  std::vector<dataset::Sample> sources;
  std::vector<dataset::Sample> guarded;
  std::vector<bool> is_source_sampled;
  std::vector<bool> is_sampled;
  const dataset::PeriodStart seasons = parts_.are_pooled() ? nullptr : sampling.guarded_periods();
  const dataset::Timeline& steps = sampling.steps();
  for (Index step = 0; step < std::ssize(sampling.roles()); ++step) {
    const StepRole& role = sampling.roles()[step];
    const Index part = parts_.of_step[step];
    recipe.sampled_steps += role.sample == StepRole::unused ? 0 : 1;
    if (is_added[part] || (role.sample == StepRole::unused && !(role.in_base && cycle.terms() > 0))) continue;
    is_added[part] = true;
    if (resamples) {
      for (Index i = subject.steps.sources[step].begin; i < subject.steps.sources[step].end; ++i) {
        add_column(feed.first_column_of(i));
        sources.push_back(source.samples[i]);
      }
      recipe.source_ends.push_back(std::ssize(sources));
      is_source_sampled.resize(sources.size(), role.sample != StepRole::unused);
    } else {
      add_column(feed.first_column_of(part));
    }
    recipe.sample_of_part.push_back(role.sample);
    if (seasons) guarded.push_back(steps.samples[step]);
    is_sampled.push_back(role.sample != StepRole::unused);
    recipe.step_of_part.push_back(step);
    cycle_parts.push_back(
        {role.group, role.in_base,
         cycle.is_harmonic() ? cf::years_at(steps.calendar.value(), steps.samples[step].middle) : 0});
  }
  recipe.source_guards =
      guards_for(source, sources, is_source_sampled, dataset::period_starts(preparation_.resample));
  recipe.season_guards = guards_for(steps, guarded, is_sampled, seasons);
  recipe.guards_months = cycle.kind == cf::AnnualCycle::Kind::monthly;
  recipe.cycle = prepare::Cycle(std::move(cycle), std::move(cycle_parts));
  recipe.least_valid = least_valid(recipe);
  return recipe;
}

Index Study::least_valid(const StepRecipe& recipe) const {
  const bool allows_gaps = preparation_.gaps == Gaps::mean || preparation_.gaps == Gaps::iterate;
  const double share = allows_gaps ? preparation_.min_valid.value_or(usual_min_valid) : 1;
  const auto least = static_cast<Index>(std::ceil(share * real(recipe.sampled_steps - empty_steps_) - 1e-9));
  if (preparation_.gaps != Gaps::iterate || preparation_.min_valid) return least;
  // The modes reach any point whose own mean, climatology, trend and scale leave some of it to fit.
  return std::min(least, 2 * std::max<Index>(1, recipe.cycle.terms()) +
                             (preparation_.detrend || preparation_.standardize ? 8 : 0));
}

StepRecipe Study::recipe(Index variable, double trend_origin) const {
  StepRecipe recipe = parts_of(feeds_[variable], sampling_, terms().cycle);
  recipe.centres = preparation_.anomaly != Anomaly::none;
  recipe.standardizes = preparation_.standardize;
  recipe.keeps_gaps = preparation_.gaps == Gaps::iterate;
  for (const dataset::Sample& sample : sampling_.samples().samples) {
    if (preparation_.detrend)
      recipe.trend_years.push_back(sampling_.samples().trend_time(sample) - trend_origin);
  }
  return recipe;
}

StepRecipe Study::band_recipe(Index variable, const dataset::Sampling& sampling) const {
  StepRecipe recipe = parts_of(band_feeds_[variable], sampling, sampling.cycle());
  recipe.centres = false;
  recipe.keeps_gaps = true;
  return recipe;
}

}  // namespace eofkit::workflow
