#include "eofkit/eof.hpp"

#include <filesystem>

#include "modes/sampling_error.hpp"
#include "modes/sign.hpp"
#include "output/modes_file.hpp"
#include "solve/driver.hpp"
#include "storage/writer.hpp"
#include "workflow/command.hpp"
#include "workflow/explain.hpp"
#include "workflow/frame.hpp"
#include "workflow/option_table.hpp"
#include "workflow/prepared_field.hpp"

namespace eofkit {
namespace {

using workflow::word_for;

void check_request(const EofRequest& request) {
  solve::check_options(request.svd);
  if (!(request.min_valid >= 0 && request.min_valid <= 1)) {
    throw input_error("--min-valid must be from 0 to 1, not {:g}.", request.min_valid);
  }
  if (is_one_of(std::filesystem::path(request.output).extension().string(), {".csv", ".html", ".json"}) ||
      storage::has_zarr_suffix(request.output)) {
    throw input_error("{}: modes are written as NetCDF or HDF5. End the name in .nc or .h5.", request.output);
  }
  if (request.explain_ranks != 0 && (!request.explain || request.explain_ranks < 0)) {
    throw input_error(
        "--ranks takes a positive number, and goes with --explain. To run on several ranks, use mpirun -n or "
        "srun.");
  }
  workflow::check_weights(request.weights, request.weight_variable);
}

/// One run of the command. The members are in the order in which the steps fill them.
class EofJob {
 public:
  EofJob(const parallel::Communicator& comm, const EofRequest& request, Journal& journal)

      : comm_(comm),
        request_(request),
        journal_(journal),
        frame_(comm,
               {request.input,
                request.output,
                request.stats,
                request.budget,
                request.svd.threads,
                request.explain,
                {workflow::weights_file(request.weight_variable)}},
               journal),
        machine_(frame_.machine()) {}

  EofResult run() {
    open();
    const Index spare = machine_.spare();
    if (request_.explain)
      return {.plan = comm_.from_root(
                  [&] { return workflow::explain(machine_, spare, field_, weights_, request_); })};
    plan_ = comm_.from_root(
        [&] { return workflow::plan_eof(field_, request_.svd, comm_.size(), machine_.threads(), spare); });
    machine_.require_memory(plan_.least, spare);
    announce();
    if (field_.fits_float32()) {
      analyse<float>();
    } else {
      analyse<double>();
    }
    write();
    EofResult result{.points = modes_.total_points,
                     .samples = std::ssize(samples_),
                     .total_variance = modes_.total_variance(),
                     .eigenvalues = modes_.eigenvalues(),
                     .variance_fractions = modes_.variance_fractions(),
                     .eigenvalue_errors = modes_.eigenvalue_errors(),
                     .residuals = modes_.residuals,
                     .pcs = modes_.pcs(),
                     .weights = weights_.kind,
                     .solver = solver_,
                     .passes = passes_,
                     .notices = journal_.notices()};
    comm_.broadcast(result.notices);
    return result;
  }

 private:
  /// Everything that can be refused from metadata is refused here, before the long read.
  void open() {
    field_ = frame_.open(request_.weight_variable);
    weights_ = comm_.from_root([&] {
      if (field_.columns() < 2) {
        throw input_error(
            "{} has only 1 sample, and EOFs need 2 or more. Check the inputs, the selection and the sample "
            "axis (--time-dim).",
            field_.subject());
      }
      return dataset::choose_weights(field_, request_.weights, journal_);
    });
  }

  void announce() {
    const dataset::Timeline& timeline = field_.timeline;
    journal_.info(fmt::format("Reading {} from {}{}.", field_.variable.name,
                              counted(std::ssize(field_.files), "file"),
                              timeline.calendar ? ", " + timeline.describe_span() : ""));
    journal_.info(fmt::format("Weights: {}.", weights_.description));
    journal_.end_phase("open");
  }

  /// The matrix lives only within this step, so that writing does not add to the peak of memory.
  template <class Value>
  void analyse() {
    workflow::PreparedField<Value> data =
        workflow::read_and_prepare<Value>(machine_, field_, weights_, request_, plan_, journal_);
    frame_.check_sources();
    streamed_bytes_ = data.source->streamed_bytes();
    scratch_bytes_ = data.scratch_bytes;
    if (const Index streamed = comm_.sum(streamed_bytes_); streamed > 0) {
      journal_.info(fmt::format("{} of that does not fit in memory, and is streamed from {}.",
                                byte_size(real(streamed)),
                                comm_.sum(scratch_bytes_) > 0 ? "scratch" : "the source"));
    }
    matrix::Operator op(comm_, machine_.pool(), *data.source, journal_);
    const solve::Facts facts = {data.squared_norm, request_.anomaly == Anomaly::mean,
                                machine_.spare_after_reading(), machine_.scratch()};
    solve::Solution solution = solve::decompose(op, facts, request_.svd, journal_);
    solver_ = solution.solver;
    passes_ = op.passes();
    journal_.info(fmt::format("Solved by {} in {} passes.", word_for(solver_), passes_));

    solve::Factors& factors = solution.factors;
    modes::apply_sign_rule(comm_, data.rows.points, data.weights, factors.projections, factors.right);
    samples_ = std::move(data.samples);
    modes_ = {.singular_values = std::move(factors.singular_values),
              .residuals = std::move(factors.residuals),
              .effective_samples = effective_samples(factors.right),
              .right = std::move(factors.right),
              .squared_norm = data.squared_norm,
              .total_points = op.rows(),
              .points = std::move(data.rows.points),
              .means = std::move(data.means),
              .weights = std::move(data.weights),
              .projections = std::move(factors.projections)};
    reading_ = data.report;
    journal_.end_phase("solve");
  }

  [[nodiscard]] std::vector<double> effective_samples(const linalg::Dense& series) const {
    std::vector<bool> follows(samples_.size());
    for (std::size_t t = 1; t < samples_.size(); ++t)
      follows[t] = field_.timeline.are_adjacent(samples_[t - 1], samples_[t]);
    std::vector<double> counts;
    for (Index j = 0; j < series.cols(); ++j)
      counts.push_back(modes::effective_samples(series.col(j), follows));
    return counts;
  }

  void write() {
    parallel::release_free_memory();
    if (!request_.output.empty()) {
      const output::Analysis analysis{field_, samples_, modes_,
                                      comm_.is_root() ? provenance() : Attributes()};
      const auto write_modes =
          storage::has_hdf5_suffix(request_.output) ? output::write_matrices : output::write_netcdf;
      write_modes(comm_, frame_.output(), analysis, journal_);
    }
    frame_.finish(stats());
  }

  [[nodiscard]] Attributes provenance() const {
    Attributes attributes =
        workflow::provenance(workflow::command_line("eof", eof_options(), request_), field_, journal_);
    attributes.set("eofkit_format_version", ValueType::int32, {output::modes_format_version});
    attributes.set("anomaly", word_for(request_.anomaly));
    attributes.set("weights", weights_.description);
    attributes.set("solver", word_for(solver_));
    attributes.set("tolerance", ValueType::float64, {request_.svd.tolerance});
    return attributes;
  }

  [[nodiscard]] output::Stats stats() const {
    output::Stats stats;
    stats.add("instruction_set", linalg::instruction_set());
    stats.add("blas_kernel", linalg::blas_kernel_name());
    stats.add("points", modes_.total_points);
    stats.add("samples", std::ssize(samples_));
    stats.add("modes", modes_.size());
    stats.add("held_as", field_.fits_float32() ? "float32" : "float64");
    stats.add("solver", word_for(solver_));
    stats.add("passes", passes_);
    stats.add("largest_residual", std::ranges::max(modes_.residuals));
    stats.add("most_points_on_a_rank", comm_.reduced(std::ssize(modes_.points), parallel::Reduce::max));
    stats.add("io_driver", reading_.driver);
    stats.add("tiles", reading_.tiles);
    stats.add_count("data_file_opens", reading_.opens);
    workflow::add_counts(stats, storage::ReadCounts(reading_.counts) += reading_.probed);
    stats.add_count("streamed_bytes", streamed_bytes_);
    stats.add_count("scratch_bytes", scratch_bytes_);
    stats.add_count("bytes_probed", reading_.probed.bytes_decoded);
    stats.add_count("chunks_probed", reading_.probed.chunks);
    stats.add_count("bytes_exchanged", reading_.bytes_sent);
    return stats;
  }

  const parallel::Communicator& comm_;
  const EofRequest& request_;
  Journal& journal_;
  workflow::Frame frame_;
  workflow::Machine& machine_;

  dataset::Field field_;
  dataset::WeightRecipe weights_;

  workflow::EofPlan plan_;

  read::ReadReport reading_;
  Index streamed_bytes_ = 0;
  Index scratch_bytes_ = 0;
  std::vector<dataset::Sample> samples_;
  modes::Modes modes_;
  Solver solver_ = Solver::automatic;
  Index passes_ = 0;
};

}  // namespace

EofResult eof(MPI_Comm comm, const EofRequest& request, const Observer& observer) {
  return workflow::run_command(comm, request, observer, check_request,
                               [](auto&... parts) { return EofJob(parts...).run(); });
}

}  // namespace eofkit
