// Each task holds the maps of one block of the grid, and writes the field there for a share of the times.

#include <filesystem>

#include "analysis/saved/coefficients.hpp"
#include "dataset/weights/layers.hpp"
#include "eofkit/modes.hpp"
#include "eofkit/options.hpp"
#include "linalg/blas.hpp"
#include "parallel/tasks.hpp"
#include "results/axes/grid_set.hpp"
#include "results/axes/sample_axes.hpp"
#include "results/modes/saved_modes.hpp"
#include "results/writers/shared_output.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

using analysis::Coefficients;
using linalg::Dense;

constexpr Index values_per_stretch = 128 * kibibyte;
constexpr Index values_per_block = 512 * kibibyte;  ///< Of all its maps together.

/// Rebuilds one variable.
class Rebuilder {
 public:
  /// Collective.
  Rebuilder(runtime::Machine& machine, const results::SavedModes& saved,
            const results::SavedVariable& variable, const Coefficients& coefficients, Variable target,
            bool adds_removed)
      : machine_(machine),
        comm_(machine.comm()),
        terms_(saved.terms()),
        coefficients_(coefficients),
        target_(std::move(target)),
        adds_removed_(adds_removed),
        has_pair_mean_(saved.is_coupled()),
        columns_(std::ssize(coefficients.patterns()) +
                 (adds_removed && saved.form().is_embedded() ? saved.form().copies : 0)),
        maps_(comm_.agree([&] { return results::SavedMaps(saved, variable); })),
        grid_(variable.patterns->grid.shape()),
        members_(coefficients.entries() / target_.shape[0]),
        blocks_(
            BlockGrid::of_size(grid_, std::min(ceil_div(values_per_stretch / 4, members_),
                                               ceil_div(values_per_block, columns_ + terms_.size() + 1)))) {
    if (const auto axis = dataset::level_axis(*variable.patterns)) {
      levels_ = grid_[*axis];
      level_stride_ = strides_of(grid_)[*axis];
    }
    band_ = coefficients.band_means(variable, levels_);
  }

  /// Collective. The tasks are dealt to the ranks that may write.
  void run(results::SharedOutput& output, int threads, const Journal& journal) {
    const Index writers = std::ssize(output.writers());
    const Index shares = std::min(target_.shape[0], ceil_div(2 * writers * threads, blocks_.count()));
    const auto own = output.own_place();
    const auto run_task = [&](Index task, int /*worker*/, parallel::Mailbox& mailbox) {
      const Index number = task * writers + own.value();
      rebuild(number / shares, even_share(target_.shape[0], shares, number % shares), output);
      mailbox.serve();
    };
    parallel::run_tasks(
        comm_, machine_.pool(),
        {own ? even_share(blocks_.count() * shares, writers, *own).size() : 0, threads, "writing", run_task},
        journal);
  }

 private:
  void rebuild(Index block, Range times, results::SharedOutput& output) const {
    const Box box = blocks_.box(block);
    const Index points = volume(box);
    Dense patterns(points, columns_);
    Dense terms(points, terms_.size());
    Dense mean(points, 1);
    const std::vector<Index>& numbers = coefficients_.patterns();
    for (Index j = 0; j < std::ssize(numbers); ++j)
      std::ranges::copy(maps_.read_map("eof", numbers[j], box), patterns.col(j).begin());
    maps_.read("lag_mean", box, patterns.view().columns({std::ssize(numbers), columns_}));
    maps_.read_terms(box, terms);
    maps_.read("mean", box, mean);
    for (Index j = 0; j < patterns.cols() && terms_.has_scale; ++j)
      std::ranges::transform(patterns.col(j), terms.col(terms_.scale_column()), patterns.col(j).begin(),
                             std::multiplies());

    if (has_pair_mean_) {
      const std::vector<double> shifts = maps_.read_map("pair_mean", 0, box);
      for (Index i = 0; i < points; ++i)
        mean(i, 0) += shifts[i] * (terms_.has_scale ? terms(i, terms_.scale_column()) : 1);
    }

    const Index stretch = std::max<Index>(1, values_per_stretch / (std::max(points, columns_) * members_));
    Dense factors(columns_, std::min(stretch, times.size()) * members_);
    std::vector<double> values;
    for (Index first = times.begin; first < times.end; first += stretch) {
      const Range own = intersect({first, first + stretch}, times);
      const Range entries = {own.begin * members_, own.end * members_};
      values.resize(entries.size() * points);
      const linalg::View field = {values.data(), points, entries.size(), points};
      coefficients_.fill(entries, factors);
      linalg::gemm(1, patterns, linalg::Op::plain, factors.view().columns({0, entries.size()}),
                   linalg::Op::plain, 0, field);
      for (Index i = 0; i < entries.size() && adds_removed_; ++i)
        add_removed(entries.begin + i, position_in(whole(grid_), box, 0), mean, terms, field.col(i));
      for (double& value : values) value = std::isnan(value) ? cf::default_real_fill : value;
      output.write(
          target_.name,
          with(target_.rank() > std::ssize(box) + 1 ? with(box, 0, Range{0, members_}) : box, 0, own),
          values);
    }
  }

  void add_removed(Index entry, Index first_point, const Dense& mean, const Dense& terms,
                   std::span<double> map) const {
    linalg::add_multiple(1, mean.col(0), map);
    const std::vector<double> factors = coefficients_.term_factors(entry);
    for (Index j = 0; j < std::ssize(factors); ++j) {
      if (factors[j] != 0)
        linalg::add_multiple(factors[j], terms.col(j), map);  // Months that were not used are NaN.
    }
    for (Index i = 0; i < std::ssize(map) && !band_.empty(); ++i)
      map[i] += band_[coefficients_.row_of(entry) * levels_ + (first_point + i) / level_stride_ % levels_];
  }

  runtime::Machine& machine_;
  const parallel::Communicator& comm_;
  results::TermLayout terms_;
  const Coefficients& coefficients_;
  Variable target_;
  bool adds_removed_;
  bool has_pair_mean_;
  Index columns_;  ///< The maps that have coefficients.
  results::SavedMaps maps_;
  Shape grid_;
  Index members_;
  BlockGrid blocks_;  ///< Each is one run of points.
  Index levels_ = 1;
  Index level_stride_ = 1;
  std::vector<double> band_;
};

Variable describe_field(const results::SavedVariable& saved, const Variable& series, Variable map,
                        bool is_anomaly) {
  for (Index d = 0; d < series.rank(); ++d)
    map = results::with_dimension(map, d, series.dimensions[d], series.shape[d]);
  map.type = saved.attributes().text("input_type") == "float32" ? ValueType::float32 : ValueType::float64;
  map.attributes.set("_FillValue", map.type, {cf::default_real_fill});
  if (const std::string time = series.attributes.text("coordinates"); !time.empty())
    map.attributes.set("coordinates", std::string(trim(time + " " + map.attributes.text("coordinates"))));
  if (const std::string name = saved.attributes().text("input_standard_name"); !name.empty() && !is_anomaly)
    map.attributes.set("standard_name", name);
  const std::string long_name = saved.attributes().text("input_long_name");
  return results::labelled(
      map, (is_anomaly ? "anomaly of " : "") + (long_name.empty() ? map.name : long_name), saved.units);
}

struct ReconstructSpec {
  spec::Run run;
  std::string modes;
  Index count = 0;
  bool anomalies = false;
  Side side = Side::automatic;
  spec::Dates time;
  std::vector<Range> only;  ///< Counted from 0.
};

std::vector<Range> parse_mode_list(const std::string& text) {
  std::vector<Range> ranges;
  for (const std::string& item : split(text, ",")) {
    const std::size_t colon = item.find(':');
    const Index first = parse_integer(trim(item.substr(0, colon))).value_or(0);
    const Index last =
        colon == std::string::npos ? first : parse_integer(trim(item.substr(colon + 1))).value_or(0);
    ranges.push_back({first - (first > 0 ? 1 : 0), first > 0 ? last : 0});
  }
  if (!text.empty() &&
      (ranges.empty() || std::ranges::any_of(ranges, [](Range r) { return r.end <= r.begin; })))
    throw input_error("<only> takes modes from 1 up, such as 3,4 or 1,5:8, and not '{}'.", text);
  return ranges;
}

ReconstructSpec parse_reconstruct(const ReconstructRequest& request) {
  ReconstructSpec spec{spec::parse_run("reconstruct", reconstruct_options(), request), admit(request.modes),
                       request.count, request.anomalies, request.side};
  spec.run.require_output("field.nc");
  spec.run.refuse_output({".csv", ".parquet", ".html", ".json", ".zarr"},
                         "the field is written as NetCDF. End the name in .nc.");
  if (request.count < 0) throw input_error("<modes> cannot be negative, as {} is.", request.count);
  spec.only = parse_mode_list(request.only);
  if (request.count != 0 && !spec.only.empty())
    throw input_error("<modes> and <only> both choose the modes. Give one of them.");
  spec.time = spec::given("time", request.time, cf::parse_dates);
  return spec;
}

/// The variables of the output.
struct FieldLayout {
  FieldLayout(const results::SavedModes& saved, const dataset::Field& series, bool is_anomaly)
      : names(names_of(saved)),
        axes(series, series.timeline,
             results::Naming(names,
                             saved.form().is_embedded() ? results::covered_suffix : saved.side_suffix())),
        grids(results::Naming(names, saved.side_suffix()), axes.names()) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const results::SavedVariable& variable = saved.variables()[i];
      fields.push_back(describe_field(variable, axes.variable(""),
                                      grids.add(*variable.patterns, names[i]).variable(names[i]),
                                      is_anomaly));
    }
  }

  static std::vector<std::string> names_of(const results::SavedModes& saved) {
    std::vector<std::string> all;
    for (const results::SavedVariable& variable : saved.variables()) all.push_back(base_name(variable.name));
    return all;
  }

  [[nodiscard]] results::Contents contents(Attributes provenance, const std::string& title) const {
    provenance.set("variable", join(names, "\n"));
    results::Contents all({grids.coordinates(), std::move(provenance)}, title);
    for (const results::HeldVariable& held : axes.coordinates()) all.add(held);
    for (const Variable& field : fields) all.add({field});
    return all;
  }

  std::vector<std::string> names;
  results::SampleAxes axes;
  results::GridSet grids;
  std::vector<Variable> fields;
};

ReconstructResult run_reconstruct(const parallel::Communicator& comm, const ReconstructSpec& request,
                                  Journal& journal) {
  const results::SavedModes saved(comm, request.modes, results::SavedModes::Takes::modes, request.side);
  runtime::RunContext context(comm, request.run, journal);
  runtime::Machine& machine = context.machine();
  const std::vector<Index> modes = analysis::chosen_modes(comm, saved, request.count, request.only, journal);
  const dataset::Field series = saved.open_samples(comm, request.time);
  journal.end_phase("open");

  const Footprint blocks =
      Footprint::per_thread("blocks", 8.0 * (values_per_block + 5 * values_per_stretch), machine.threads());
  const runtime::MemoryPlan memory =
      machine.plan_memory({{"series", Coefficients::bytes(saved, series)}, blocks});

  const FieldLayout layout(saved, series, request.anomalies);
  const Coefficients coefficients(comm, saved, series, layout.axes, modes);
  const std::string description =
      fmt::format("{} from {}, at {}", join(layout.names), counted(std::ssize(modes), "mode"),
                  counted(series.columns(), "sample"));

  Attributes provenance = runtime::provenance(request.run.command, series, journal);
  provenance.set("modes_command", saved.schema().attributes.text("command"));
  results::RootWriter writer(comm, context.output(), io::create_netcdf4,
                             [&] { return layout.contents(provenance, description); });
  writer.attempt([&] { layout.grids.write(writer); });
  results::SharedOutput output(comm, writer, layout.fields);
  for (std::size_t i = 0; i < layout.fields.size(); ++i)
    Rebuilder(machine, saved, saved.variables()[i], coefficients, layout.fields[i], !request.anomalies)
        .run(output, memory.units(blocks), journal);
  results::Stats stats;
  stats.add("writing_ranks", output.close());
  context.finish(std::move(stats));
  return {description + "\n"};
}

}  // namespace

ReconstructResult reconstruct(MPI_Comm comm, const ReconstructRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_reconstruct, run_reconstruct);
}

}  // namespace eofkit
