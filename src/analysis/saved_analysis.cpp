#include "analysis/saved_analysis.hpp"

#include "analysis/saved_options.hpp"
#include "core/text.hpp"
#include "dataset/catalog/variable_files.hpp"
#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"
#include "transform/maps/transform_list.hpp"

namespace eofkit::analysis {
namespace {

using results::SavedVariable;
using transform::TransformedField;

/// As the rings of a reduced Gaussian grid do.
bool lacks_corners(const SavedVariable& saved) {
  const Variable* latitude = saved.patterns->schema.find(saved.patterns->grid.latitude);
  return latitude != nullptr && !latitude->attributes.has("bounds");
}

std::string misfit(const TransformedField& transformed, const std::string& modes) {
  return fmt::format("{} does not fit {}", transformed.source.subject(), modes);
}

/// Throws an input error unless the rows of a matrix form the saved grid.
void check_row_grid(const dataset::RowCoordinates& rows, const dataset::Grid& saved) {
  std::vector<std::vector<double>> own = {rows.levels, rows.latitudes, rows.longitudes};
  std::erase_if(own, [](const std::vector<double>& axis) { return axis.empty(); });
  if (!std::ranges::equal(own, saved.axes, {}, {}, &dataset::Axis::centres))
    throw input_error(
        "its rows do not form the grid of the modes. Give the table that those were made with.");
}

}  // namespace

SavedAnalysis::SavedAnalysis(const parallel::Communicator& comm, const ProjectSpec& request,
                             const results::SavedModes& saved, Journal& journal)
    : comm_(comm),
      request_(request),
      saved_(saved),
      journal_(journal),
      recorded_(comm.agree([&] { return read_options(); })) {}

void SavedAnalysis::choose_regridding(SavedOptions& options) {
  spec::Preparation& preparation = options.preparation;
  RegridOptions own = request_.regrid_options;
  were_regridded_ = preparation.to_grid.has_value();
  if (!were_regridded_) {
    if (const std::string given = spec::first_given(own); !request_.regrid && !given.empty())
      throw input_error("{} goes with <regrid true>, since the modes were made without <to-grid>.", given);
    if (request_.regrid) regrid_ = own;
    return;
  }
  if (own.method == RegridMethod::automatic && own.weights.empty()) {
    own.method = preparation.regrid.method;
    if (!request_.regrid) own.weights = preparation.regrid.weights;
    if (!own.min_cover) own.min_cover = preparation.regrid.min_cover;
  } else if (own.method == RegridMethod::conservative && !own.min_cover) {
    own.min_cover = preparation.regrid.min_cover;
  }
  preparation.regrid = own;
  // These were on the new grid, where the saved weights tell what they chose.
  options.input.latitude.reset();
  options.input.longitude.reset();
  if (!preparation.remove_mean) options.input.mask.reset();
  // A band, and a file of weights, are for more of that grid than was saved.
  if (preparation.remove_mean || !(own.weights + own.save_weights).empty()) return;
  const bool needs_cells = own.method == RegridMethod::automatic || own.method == RegridMethod::conservative;
  if (needs_cells && std::ranges::any_of(saved_.variables(), lacks_corners)) return;
  preparation.to_grid.reset();
  regrid_ = own;
}

SavedOptions SavedAnalysis::read_options() {
  return about(request_.modes, [&] {
    SavedOptions options = saved_options(saved_.schema().attributes);
    choose_regridding(options);
    if (auto& filter = options.preparation.filter) filter->words = phrase("the modes' {}", filter->words);
    spec::NamedVariable& mask = options.input.mask;
    if (!mask || request_.run.input.mask) return options;
    mask->words =
        phrase("the modes were made with {}, which applies again unless <mask> gives another", mask->words);
    // A mask that neither cuts columns nor shapes a band only chose points, which the saved weights tell.
    const auto has_levels = [&] {
      return about(mask->words, [&] { return dataset::View(mask->path)[mask->variable].rank() > 2; });
    };
    if (!options.preparation.remove_mean &&
        (options.preparation.vertical == Vertical::none || (request_.regrid && !has_levels())))
      mask.reset();
    return options;
  });
}

spec::Input SavedAnalysis::input(const runtime::RunContext& context) const {
  spec::Input input = request_.run.input;
  const std::vector<SavedVariable>& variables = saved_.variables();
  std::vector<std::string> names;
  for (const SavedVariable& variable : variables) names.push_back(variable.name);
  if (input.variables.empty()) {
    const std::array first = {dataset::first_data_file(context.paths(), input)};
    if (names.size() > 1 || !dataset::find_variables(comm_, first, names)[0].paths.empty())
      input.variables = names;
  } else if (std::ranges::is_permutation(input.variables, names)) {
    input.variables = names;
  } else if (input.variables.size() != names.size()) {
    throw parallel::SharedError(input_error(
        "{} holds the modes of {}. Give <var> once for each, in that order.", request_.modes, join(names)));
  }
  const spec::Input& saved = recorded_.input;
  const bool has_table = !input.row_coordinates.empty();
  if (!input.mask) input.mask = saved.mask;
  if (!input.level && (has_table || recorded_.preparation.vertical != Vertical::none))
    input.level = saved.level;
  if (!input.latitude && has_table) input.latitude = saved.latitude;
  if (!input.longitude && has_table) input.longitude = saved.longitude;
  for (const spec::Given<cf::Slice>& slice : saved.slices) {
    if (still_applies(slice.dimension)) input.slices.push_back(slice);
  }
  return input;
}

bool SavedAnalysis::still_applies(const std::string& dimension) const {
  const auto is_placed = [&](const SavedVariable& variable) {
    auto axis = variable.patterns->grid.axis_of(dimension + saved_.side_suffix());
    if (!axis) axis = variable.patterns->grid.axis_of(dimension);
    const cf::Role role = axis ? variable.patterns->grid.axes[*axis].role : cf::Role::other;
    return were_regridded_ ? role == cf::Role::vertical : role != cf::Role::other;
  };
  return std::ranges::none_of(saved_.variables(), is_placed) &&
         std::ranges::count(request_.run.input.slices, dimension, &cf::Slice::dimension) == 0 &&
         std::ranges::count(request_.run.input.sample_dimensions, dimension) == 0;
}

void SavedAnalysis::match(runtime::RunContext& context, std::span<TransformedField> fields) const {
  std::optional<Regridder> regridder;
  if (regrid_)
    regridder.emplace(context, *regrid_,
                      were_regridded_ ? RegridMethod::conservative : RegridMethod::bilinear);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (TransformedField& chain : fields[i].chains()) {
      check_transforms(chain, saved_.variables()[i]);
      put_on_grid(chain, saved_.variables()[i], regridder ? &*regridder : nullptr);
    }
    fields[i].follow_first_chain();
  }
}

void SavedAnalysis::check_transforms(const TransformedField& transformed, const SavedVariable& saved) const {
  comm_.from_root([&] {
    about(misfit(transformed, request_.modes), [&] {
      for (const auto& transform : transformed.transforms)
        transform->check_against(saved.attributes(), journal_);
    });
  });
}

void SavedAnalysis::put_on_grid(TransformedField& transformed, const SavedVariable& saved,
                                Regridder* regridder) const {
  const std::string who = misfit(transformed, request_.modes);
  const dataset::Field& field = transformed.field();
  const bool may_skip = !recorded_.input.slices.empty();
  if (regridder == nullptr || regridder->may_pick_from(field)) {
    try {
      if (field.rows.form_a_grid())
        return comm_.from_root(
            [&] { about(who, [&] { check_row_grid(field.rows, saved.patterns->grid); }); });
      dataset::GridMatch match = comm_.from_root([&] {
        return about(who, [&] { return dataset::match_grids(field, *saved.patterns, {may_skip}); });
      });
      return transform::pick_points(transformed, std::move(match), saved.patterns);
    } catch (const parallel::SharedError& error) {
      if (regridder == nullptr || error.kind() != ErrorKind::input) throw;
    }
  }
  regridder->onto_saved(transformed, saved.patterns, may_skip, who);
}

void SavedAnalysis::convert_units(TransformedFields& fields) const {
  convert_to_saved_units(comm_, {saved_, preparation(), request_.conversions, removes_own_mean()}, fields,
                         journal_);
}

void SavedAnalysis::keep_to_months_of_climatology(const dataset::Timeline& steps,
                                                  spec::Preparation& preparation) const {
  const auto months =
      spec::given("months", saved_.schema().attributes.text("climatology_months"), cf::parse_months);
  if (is_own() || !months || !steps.calendar || (preparation.months && !preparation.filter) ||
      preparation.season)
    return;
  const auto unknown = std::ranges::count_if(steps.samples, [&](const dataset::Sample& step) {
    return !months->at(cf::date_at(*steps.calendar, step.middle).month - 1);
  });
  if (unknown == 0) return;
  if (preparation.filter)
    throw input_error(
        "the climatology of {} is for the months {} alone, and the filter would reach into others. Use "
        "<climatology own>, or data of those months.",
        request_.modes, months->text);
  if (unknown == std::ssize(steps.samples))
    throw input_error(
        "the climatology of {} is for the months {} alone, and the data has none of them. Use <climatology "
        "own>.",
        request_.modes, months->text);
  journal_.notice("Left out {}, since the saved climatology is for the months {} alone.",
                  counted(unknown, "step"), months->text);
  preparation.months = months;
}

void SavedAnalysis::carry_filter_over(const dataset::Timeline& steps, spec::Preparation& preparation) const {
  const std::vector<double> saved = saved_.schema().attributes.numbers("filter_step");
  if (!preparation.filter || preparation.season || !steps.calendar || steps.samples.size() < 2 ||
      saved.size() != 1)
    return;
  const double step = transform::step_length(steps);
  const double ratio = saved[0] / step;
  // Months and years differ a little between calendars.
  if (!(ratio > 0) || std::abs(ratio - 1) < 0.03) return;
  for (auto* period : {&preparation.filter->shortest, &preparation.filter->longest}) {
    if (*period && (*period)->unit == cf::FilterPeriod::Unit::steps)
      *period = {(*period)->count * saved[0] / 3600, cf::FilterPeriod::Unit::hours};
  }
  preparation.filter_width = std::llround(std::clamp(real(preparation.filter_width) * ratio, 2.0, 1e15));
  journal_.notice(
      "The modes were filtered on steps of {}, and these are of {}. The filter keeps its periods in time.",
      dataset::describe_duration(saved[0]), dataset::describe_duration(step));
}

spec::Preparation SavedAnalysis::preparation_for(const TransformedField& transformed) const {
  const dataset::Timeline& steps = transformed.steps.timeline;
  spec::Preparation preparation = recorded_.preparation;
  if (preparation.gaps == Gaps::iterate) preparation.min_valid = preparation.min_valid.value_or(0);
  preparation.gaps = Gaps::mean;
  if (transformed.source.member_dimensions.empty()) preparation.by_member = false;
  keep_to_months_of_climatology(steps, preparation);
  carry_filter_over(steps, preparation);
  const bool has_cycle = saved_.terms().cycle.terms() > 0 || preparation.remove_mean;
  if (preparation.base && !request_.base &&
      !(has_cycle && steps.calendar && transform::Sampling::covers(steps, *preparation.base))) {
    if (is_own() && has_cycle)
      journal_.notice(
          "The data does not cover the saved base period, {}, so its climatology is that of all of it. "
          "<base> chooses another.",
          preparation.base->text);
    preparation.base.reset();
  }
  if (request_.base) preparation.base = request_.base;
  const Variable* trend = saved_.schema().find("trend" + saved_.variables()[0].suffix);
  const bool trend_has_dates = trend != nullptr && trend->attributes.text("long_name").ends_with("year");
  if (trend != nullptr && !is_own() && trend_has_dates != steps.calendar.has_value())
    throw input_error(
        "only one of {} and {} has dates, so the saved trend does not apply. Use <climatology own>.",
        transformed.source.subject(), request_.modes);
  return preparation;
}

void SavedAnalysis::refer_to_saved_climatology(const Pipeline& pipeline, Index variable,
                                               results::Band& band) const {
  const cf::AnnualCycle& cycle = pipeline.sampling().cycle();
  if (cycle.terms() == 0) return;
  const std::vector<Index> columns = band_levels(pipeline.fields()[variable]).column_of_level;
  const auto saved_values = [&](const std::string& name) {
    return saved_.values(comm_, name + saved_.variables()[variable].suffix,
                         cycle.terms() * std::ssize(columns));
  };
  const std::vector<double> means = saved_values("band_climatology");
  const std::vector<double> points = saved_values("band_points");
  const dataset::Timeline& steps = pipeline.sampling().steps();
  linalg::Dense anomalies = band.anomalies;
  for (Index step = 0; step < anomalies.rows(); ++step) {
    std::vector<double> factors(cycle.terms());
    cycle.add_terms(steps.calendar.value_or(cf::Calendar::standard), steps.samples[step].middle, 1, factors);
    for (Index i = 0; i < std::ssize(means); ++i) {
      const Index term = i / std::ssize(columns);
      const Index column = columns[i % columns.size()];
      if (factors[term] == 0 || std::isnan(anomalies(step, column))) continue;
      if (band.points(term, column) != points[i]) {
        return journal_.notice(
            "The band of <remove-mean> has {:.0f} valid points of {}, and had {:.0f} for the modes. So its "
            "mean anomaly is taken from the data's own climatology, and any shift of the whole band against "
            "the saved one stays in the pcs.",
            band.points(term, column), pipeline.fields()[variable].name(), points[i]);
      }
      anomalies(step, column) += factors[term] * (band.climatology(term, column) - means[i]);
    }
  }
  band.anomalies = std::move(anomalies);
}

}  // namespace eofkit::analysis
