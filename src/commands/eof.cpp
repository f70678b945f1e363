#include "eofkit/eof.hpp"

#include <filesystem>

#include "analysis/band_means.hpp"
#include "analysis/eof_matrix.hpp"
#include "analysis/explain.hpp"
#include "analysis/interpretation.hpp"
#include "analysis/saved_options.hpp"
#include "commands/eof_spec.hpp"
#include "commands/report.hpp"
#include "dataset/grid/nearest_point.hpp"
#include "io/writer.hpp"
#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"
#include "methods/rotation.hpp"
#include "results/modes/pc_file.hpp"
#include "runtime/command.hpp"
#include "runtime/restart.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

using spec::word_for;

std::string rotation_note(Rotation rotation) {
  return fmt::format(
      "The modes are {} rotated. eigenvalue is the weighted variance of each rotated mode, and the patterns "
      "are not "
      "orthogonal. {} eigenvalue_error, effective_samples, separated and residual describe the modes before "
      "rotation, "
      "whose eigenvalues are unrotated_eigenvalue.",
      word_for(rotation),
      rotation == Rotation::varimax ? "The pcs stay uncorrelated, and the variances still add up."
                                    : "The pcs are correlated, so the variances do not add up, and eof holds "
                                      "the coefficients of the regression "
                                      "on all pcs together, not X pc / (n-1).");
}

/// One run of the command. The members are in the order in which the steps fill them.
class EofJob {
 public:
  EofJob(const parallel::Communicator& comm, const commands::EofSpec& spec, commands::DraftModes& draft,
         Journal& journal)
      : comm_(comm),
        spec_(spec),
        request_(spec.request),
        draft_(draft),
        journal_(journal),
        context_(comm, spec.run, journal),
        machine_(context_.machine()),
        pipeline_(comm,
                  analysis::open_transformed(context_, spec.run.input, spec.preparation,
                                             spec.weights.variable, false, journal),
                  spec.preparation, std::nullopt, journal),
        maps_(spec.maps) {}

  EofResult run() {
    choose_weights();
    const Index spare = machine_.spare();
    if (request_.explain)
      return {.plan = comm_.from_root([&] {
        return analysis::explain(machine_, spare, workload(), spec_.scenario, weight_descriptions());
      })};
    const double least_for_bands =
        comm_.from_root([&] { return analysis::least_band_bytes(machine_, pipeline_, spare); });
    plan_ = comm_.from_root([&]() -> analysis::EofPlan {
      return analysis::plan_eof(workload(), comm_.size(), machine_.threads(), spare);
    });
    const double least_for_report = commands::prepare_for_report(context_, request_, pipeline_);
    machine_.require_memory(std::max({plan_.least, least_for_bands, least_for_report}), spare);
    // Maps cover the selection. How many rows a matrix has is known only once they are read.
    if (!io::has_hdf5_suffix(request_.output)) check_room(selected_points());
    announce();
    const auto work = [&](parallel::Progress& progress, const io::CheckpointFolder* /*folder*/) {
      bands_ = analysis::band_means(machine_, pipeline_, report_.reading, journal_);
      pipeline_.fits_float32() ? analyse<float>(progress) : analyse<double>(progress);
      write();
    };
    runtime::run_restartable(context_, runtime::traits_of("eof", eof_options(), request_), work);
    EofResult result{
        .points = modes_.total_points,
        .samples = pipeline_.sampling().sample_count(),
        .total_variance = modes_.total_variance(),
        .eigenvalues = modes_.eigenvalues(),
        .variance_fractions = modes_.variance_fractions(),
        .pcs = modes_.pcs(),
        .unrotated_eigenvalues = modes_.is_rotated() ? modes_.spectrum.eigenvalues : std::vector<double>(),
        .eigenvalue_errors = modes_.spectrum.errors,
        .separated = modes_.spectrum.separated,
        .residuals = modes_.spectrum.residuals,
        .weights = weights_[0].kind,
        .solver = solver_,
        .passes = passes_};
    return result;
  }

 private:
  /// With this, all that can be refused from metadata has been, before the long read.
  void choose_weights() {
    weights_ = comm_.from_root([&] {
      if (pipeline_.sampling().sample_count() < 2) {
        throw input_error(
            "{} has only 1 sample{}, and EOFs need 2 or more. Check the inputs, the selection and the sample "
            "axis (<time-dim>).",
            pipeline_.fields()[0].source.subject(),
            pipeline_.fields()[0].source.columns() > 1 ? " once it is averaged" : "");
      }
      if (!request_.sign.empty()) dataset::require_places(pipeline_.fields()[0].field(), phrase("<sign>"));
      const bool follows_recipe = !request_.index.empty() && request_.weights == Weights::automatic;
      std::vector<dataset::WeightRecipe> recipes;
      for (const transform::TransformedField& transformed : pipeline_.fields()) {
        const dataset::Field& field = transformed.field();
        recipes.push_back(dataset::choose_weights(
            field, follows_recipe ? dataset::weights_of_an_index(field) : request_.weights, journal_));
      }
      return recipes;
    });
  }

  [[nodiscard]] std::vector<std::string> weight_descriptions() const {
    std::vector<std::string> texts;
    for (Index i = 0; i < pipeline_.size(); ++i)
      texts.push_back((pipeline_.size() > 1 ? "for " + pipeline_.fields()[i].name() + ", " : "") +
                      weights_[i].description);
    return texts;
  }

  [[nodiscard]] analysis::Workload workload() const {
    const Preparation& preparation = request_.preparation;
    const Index samples = pipeline_.sampling().sample_count();
    const bool iterates = preparation.gaps == Gaps::iterate;
    return {.column_sources = pipeline_.column_sources(),
            .samples = samples,
            .svd = request_.svd,
            .terms = pipeline_.terms().size(),
            .other_bytes = iterates ? methods::gap_filling_bytes(selected_points(), samples,
                                                                 preparation.fill_modes, machine_.threads())
                                    : 0,
            .rewrites_rows = iterates || !pipeline_.bands().empty(),
            .has_more_per_row = iterates || pipeline_.size() > 1 || maps_.correlation ||
                                request_.rotation != Rotation::none || !request_.sign.empty(),
            .keeps_progress = !request_.checkpoints.folder.empty()};
  }

  /// That which repeats the run, or for an index as CSV, gives its modes.
  [[nodiscard]] std::string command() const {
    EofRequest request = request_;
    if (!request.index.empty()) request.weights = weights_[0].kind;
    if (results::has_csv_suffix(request.output)) request.output.replace(request.output.size() - 3, 3, "nc");
    return spec::command_line("eof", eof_options(), request);
  }

  [[nodiscard]] Index selected_points() const {
    Index points = 0;
    for (const transform::TransformedField& transformed : pipeline_.fields())
      points += transformed.field().selected_points;
    return points;
  }

  /// For the least that the output will hold: the mean, the weights, the terms and the modes that are sure to
  /// be wanted.
  void check_room(Index points) const {
    if (request_.output.empty() || results::has_csv_suffix(request_.output)) return;
    const Index samples = pipeline_.sampling().sample_count();
    const Index modes =
        request_.svd.variance > 0 ? 1 : std::min({solve::most_modes(request_.svd), samples - 1, points});
    const Index maps =
        modes * (1 + (maps_.unit ? 1 : 0) + (maps_.correlation ? 1 : 0)) + 2 + pipeline_.terms().size();
    comm_.from_root(
        [&] { context_.output()->check_room(bytes_of<double> * (maps * points + modes * samples)); });
  }

  void announce() {
    if (!request_.index.empty()) journal_.info("The index {} is mode 1 of: {}", request_.index, command());
    for (const dataset::Field* field : pipeline_.sources()) {
      journal_.info("Reading {} from {}{}.", field->variable.name, counted(std::ssize(field->files), "file"),
                    field->timeline.calendar ? ", " + field->timeline.describe_span() : "");
    }
    journal_.info("Weights: {}.", join(weight_descriptions(), "; "));
    journal_.end_phase("open");
  }

  /// The matrix lives only within this step, so that writing does not add to the peak of memory.
  template <class Value>
  void analyse(parallel::Progress& progress) {
    analysis::EofMatrix<Value> data(machine_, pipeline_, weights_, bands_, request_.balance, workload(),
                                    plan_, report_, progress, journal_);
    context_.check_sources();
    matrix::CpuOperator op(comm_, machine_.pool(), data.rows(), journal_);
    check_room(op.rows());
    const analysis::SamplingErrors errors(pipeline_.sampling().samples(), request_.effective_samples);
    const Index for_writing = 3 * bytes_of<Index> * op.local_rows();  // The rows' places, and their order.
    const solve::Facts facts = {data.squared_norm(),
                                request_.preparation.anomaly != Anomaly::none || request_.preparation.detrend,
                                machine_.spare_after_reading() - for_writing, machine_.scratch(),
                                [&](const solve::Factors& factors, const solve::NextPair& next) {
                                  return comm_.from_root([&] { return errors.is_decided(factors, next); });
                                }};
    const Index earlier_collectives = comm_.collectives();
    solve::Solution solution = solve::decompose(op, facts, request_.svd, progress, journal_);
    solve_collectives_ = comm_.collectives() - earlier_collectives;
    solver_ = solution.solver;
    passes_ = op.passes();
    journal_.info("Solved by {} in {} passes.", word_for(solver_), passes_);

    solve::Factors& factors = solution.factors;
    modes_.spectrum = errors.spectrum(factors, solution.next);
    modes_.singular_values = std::move(factors.singular_values);
    modes_.right = std::move(factors.right);
    modes_.squared_norm = data.squared_norm();
    modes_.total_points = op.rows();
    modes_.parts = data.take_parts(maps_.correlation);
    modes_.projections = std::move(factors.projections);
    if (comm_.is_root()) analysis::note_annual_cycle(pipeline_, modes_.right.col(0), journal_);
    if (request_.rotation != Rotation::none) {
      analysis::choose_signs(comm_, pipeline_, std::nullopt, data.rows().weights(), modes_, journal_);
      methods::rotate(comm_, machine_.pool(), request_.rotation, data.rows().weights(), modes_, progress,
                      journal_);
    }
    analysis::choose_signs(comm_, pipeline_, spec_.sign, data.rows().weights(), modes_, journal_);
    journal_.end_phase("solve");
  }

  void write() {
    parallel::release_free_memory();
    const results::Analysis analysis{pipeline_.fields(),
                                     pipeline_.sampling(),
                                     modes_,
                                     pipeline_.terms(),
                                     bands_,
                                     maps_,
                                     comm_.is_root() ? provenance() : Attributes()};
    if (results::has_csv_suffix(request_.output)) {
      comm_.from_root([&] {
        results::write_pcs_as_csv(
            *context_.output(), {pipeline_.fields()[0].source, pipeline_.sampling().samples(), modes_.pcs()},
            request_.index, command());
      });
    } else if (!request_.output.empty()) {
      const auto write_modes =
          io::has_hdf5_suffix(request_.output) ? results::write_matrices : results::write_netcdf;
      writers_ = write_modes(comm_, context_.output(), analysis, journal_);
    }
    context_.finish(stats());
    if (commands::needs_draft_modes(request_)) {
      comm_.from_root([&] { draft_ = std::make_unique<io::StagedFile>(request_.report); });
      results::write_netcdf(comm_, draft_.get(), analysis, journal_);
    }
  }

  [[nodiscard]] Attributes provenance() const {
    Attributes attributes = runtime::provenance(command(), pipeline_.sources(), journal_);
    attributes.set("eofkit_format_version", ValueType::int32, {results::modes_format_version});
    if (!request_.index.empty()) attributes.set("index", request_.index);
    analysis::save_options(request_, spec_.run.input, pipeline_.sources(), attributes);
    attributes.set("weights", join(weight_descriptions(), "; "));
    if (pipeline_.terms().cycle.is_harmonic())
      attributes.set("climatology_months", cf::format_months(pipeline_.sampling().months_in_base()));
    if (pipeline_.size() > 1) attributes.set("balance", word_for(request_.balance));
    attributes.set("solver", word_for(solver_));
    attributes.set("tolerance", ValueType::float64, {request_.svd.tolerance});
    if (modes_.is_rotated()) attributes.set("comment", rotation_note(request_.rotation));
    if (const std::optional<methods::GapFilling>& filling = report_.filling) {
      attributes.set("fill_modes", ValueType::int32, {real(filling->model.modes())});
      attributes.set("fill_error", ValueType::float64, {filling->error});
      attributes.set("fill_relative_error", ValueType::float64, {filling->relative_error});
    }
    return attributes;
  }

  [[nodiscard]] results::Stats stats() const {
    results::Stats stats;
    stats.add("instruction_set", linalg::instruction_set());
    stats.add("blas_kernel", linalg::blas_kernel_name());
    stats.add("points", modes_.total_points);
    stats.add("samples", pipeline_.sampling().sample_count());
    stats.add("modes", modes_.size());
    stats.add("held_as", pipeline_.fits_float32() ? "float32" : "float64");
    stats.add("solver", word_for(solver_));
    stats.add("passes", passes_);
    stats.add("solve_collectives", solve_collectives_);
    if (report_.filling) stats.add("filling_passes", report_.filling->passes);
    stats.add("largest_residual", std::ranges::max(modes_.spectrum.residuals));
    stats.add("most_points_on_a_rank", comm_.reduced(modes_.projections.rows(), parallel::Reduce::max));
    stats.add("writing_ranks", writers_);
    runtime::add_reading(stats, report_.reading);
    stats.add_count("streamed_bytes", report_.streamed_bytes);
    stats.add_count("scratch_bytes", report_.scratch_bytes);
    return stats;
  }

  const parallel::Communicator& comm_;
  const commands::EofSpec& spec_;
  const EofRequest& request_;
  commands::DraftModes& draft_;
  Journal& journal_;
  runtime::RunContext context_;
  runtime::Machine& machine_;
  analysis::Pipeline pipeline_;
  results::ExtraMaps maps_;
  std::vector<dataset::WeightRecipe> weights_;
  analysis::EofPlan plan_;

  analysis::MatrixReport report_;
  std::vector<results::Band> bands_;
  methods::Modes modes_;
  Solver solver_ = Solver::automatic;
  Index passes_ = 0;
  Index solve_collectives_ = 0;
  Index writers_ = 0;
};

EofResult run_eof(const parallel::Communicator& comm, const commands::EofSpec& spec, Journal& journal) {
  commands::DraftModes draft;
  EofResult result = EofJob(comm, spec, draft, journal).run();
  // The modes are in place by now, and the job's memory is free.
  commands::report_after_eof(comm, spec.request, draft, journal);
  return result;
}

}  // namespace

EofResult eof(MPI_Comm comm, const EofRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_eof, run_eof);
}

}  // namespace eofkit
