#include "eofkit/eof.hpp"

#include <filesystem>

#include "dataset/inputs.hpp"
#include "modes/sampling_error.hpp"
#include "modes/sign.hpp"
#include "output/modes_file.hpp"
#include "output/stats_file.hpp"
#include "parallel/collective_call.hpp"
#include "solve/driver.hpp"
#include "storage/writer.hpp"
#include "workflow/explain.hpp"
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
  if (is_one_of(std::filesystem::path(request.output).extension().string(),
                {".zarr", ".csv", ".html", ".json"})) {
    throw input_error("{}: modes are written as NetCDF or HDF5. End the name in .nc or .h5.", request.output);
  }
  if (request.explain_ranks != 0 && (!request.explain || request.explain_ranks < 0)) {
    throw input_error(
        "--ranks takes a positive number, and goes with --explain. To run on several ranks, use mpirun -n or "
        "srun.");
  }
  if ((request.weights == Weights::variable) == request.weight_variable.empty())
    throw input_error("a weight variable goes with Weights::variable, and with no other weights.");
}

/// Compares files and not names, so that links and other spellings are caught.
void protect_inputs(const EofRequest& request, const dataset::InputFiles& inputs) {
  namespace fs = std::filesystem;
  std::error_code absent;
  std::vector<std::string> sources = inputs.data;
  sources.insert(sources.end(), inputs.lists.begin(), inputs.lists.end());
  sources.insert(sources.end(), request.input.grids.begin(), request.input.grids.end());
  sources.push_back(request.input.row_coordinates);
  if (!request.input.mask.empty())
    sources.push_back(cf::parse_variable_in_file(request.input.mask, "--mask").path);
  if (!request.weight_variable.empty())
    sources.push_back(cf::parse_variable_in_file(request.weight_variable, "--weights").path);
  for (const std::string& output : {request.output, request.stats}) {
    for (const std::string& input : sources) {
      if (storage::lies_inside(output, input))
        throw input_error("{}: this output is inside the input {}. Choose another folder.", output, input);
    }
    if (!fs::exists(output, absent)) continue;
    for (const std::string& source : sources) {
      if (fs::equivalent(output, source, absent)) {
        throw input_error(
            "{}: this output is also the input {}, which is never overwritten. Choose another name, or "
            "another folder if a glob or a folder takes it in.",
            output, source);
      }
    }
  }
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path), absent);
  };
  if (!request.stats.empty() && !request.output.empty() &&
      resolved(request.stats) == resolved(request.output)) {
    throw input_error("{}: it is named by both -o and --stats. Give each its own file.", request.stats);
  }
}

/// One run of the command. The members are in the order in which the steps fill them.
class EofJob {
 public:
  EofJob(const parallel::Communicator& comm, const EofRequest& request, Journal& journal)
      : comm_(comm), request_(request), journal_(journal), machine_(comm, request.svd.threads) {}

  EofResult run() {
    open();
    if (request_.explain)
      return {.plan =
                  comm_.from_root([&] { return workflow::explain(machine_, field_, weights_, request_); })};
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
    const dataset::InputFiles inputs = comm_.from_root([&] {
      dataset::InputFiles found = dataset::expand_inputs(request_.input.paths, journal_);
      if (request_.explain) return found;
      protect_inputs(request_, found);
      if (!request_.output.empty()) modes_file_ = std::make_unique<storage::StagedFile>(request_.output);
      if (!request_.stats.empty()) stats_file_ = std::make_unique<storage::StagedFile>(request_.stats);
      return found;
    });
    field_ = dataset::open_field(comm_, inputs.data, request_.input, {request_.weight_variable}, journal_);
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
        workflow::read_and_prepare<Value>(machine_, field_, weights_, request_, journal_);
    const matrix::ResidentRows source(
        {std::span<const Value* const>(data.rows.series), data.weights, std::ssize(data.samples)});
    matrix::Operator op(comm_, machine_.pool, source, journal_);
    const Index held = op.local_rows() * field_.columns() * bytes_of<Value>;
    const solve::Facts facts = {data.squared_norm, request_.anomaly == Anomaly::mean,
                                machine_.resources.memory - held};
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
    if (!request_.output.empty()) {
      const output::Analysis analysis{field_, samples_, modes_,
                                      comm_.is_root() ? provenance() : Attributes()};
      const auto write_modes =
          storage::has_hdf5_suffix(request_.output) ? output::write_matrices : output::write_netcdf;
      write_modes(comm_, modes_file_.get(), analysis, journal_);
    }
    journal_.end_phase("write");
    const std::string json = request_.stats.empty() ? "" : stats().to_json(comm_, journal_);
    comm_.from_root([&] {
      if (stats_file_) stats_file_->write_text(json);
      if (modes_file_) modes_file_->commit();
      if (stats_file_) stats_file_->commit();
    });
  }

  [[nodiscard]] Attributes provenance() const {
    std::vector<std::string> words = {"eofkit", "eof"};
    words.insert(words.end(), request_.input.paths.begin(), request_.input.paths.end());
    std::vector<std::string> paths;
    for (const dataset::SourceFile& file : field_.files) paths.push_back(file.path);
    const std::string command = workflow::command_line(words, eof_options(), request_);

    Attributes attributes;
    attributes.set("history", command);
    attributes.set("command", command);
    attributes.set("eofkit_version", std::string(version()));
    attributes.set("eofkit_format_version", ValueType::int32, {output::modes_format_version});
    attributes.set("inputs", join(paths, "\n"));
    attributes.set("variable", field_.variable.name);
    attributes.set("anomaly", word_for(request_.anomaly));
    attributes.set("weights", weights_.description);
    attributes.set("solver", word_for(solver_));
    attributes.set("tolerance", ValueType::float64, {request_.svd.tolerance});
    if (!journal_.notices().empty()) attributes.set("notices", join(journal_.notices(), "\n"));
    return attributes;
  }

  [[nodiscard]] output::Stats stats() const {
    output::Stats stats;
    stats.add("eofkit_version", std::string(version()));
    stats.add("ranks", Index{comm_.size()});
    stats.add("threads", Index{machine_.pool.size()});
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
    stats.add_count("bytes_read", reading_.counts.bytes_read + reading_.probed.bytes_read);
    stats.add_count("bytes_decoded", reading_.counts.bytes_decoded + reading_.probed.bytes_decoded);
    stats.add_count("chunks_decoded", reading_.counts.chunks + reading_.probed.chunks);
    stats.add_count("bytes_probed", reading_.probed.bytes_decoded);
    stats.add_count("chunks_probed", reading_.probed.chunks);
    stats.add_count("bytes_exchanged", reading_.bytes_sent);
    return stats;
  }

  const parallel::Communicator& comm_;
  const EofRequest& request_;
  Journal& journal_;
  workflow::Machine machine_;

  std::unique_ptr<storage::StagedFile> modes_file_;  ///< On rank 0, as is the next.
  std::unique_ptr<storage::StagedFile> stats_file_;
  dataset::Field field_;
  dataset::WeightRecipe weights_;

  read::ReadReport reading_;
  std::vector<dataset::Sample> samples_;
  modes::Modes modes_;
  Solver solver_ = Solver::automatic;
  Index passes_ = 0;
};

}  // namespace

EofResult eof(MPI_Comm comm, const EofRequest& request, const Observer& observer) {
  EofResult result;
  parallel::collective_call(comm, [&](const parallel::Communicator& own) {
    Journal journal(own.is_root() ? observer : Observer());
    own.agree([&] { check_request(request); });
    result = EofJob(own, request, journal).run();
  });
  return result;
}

}  // namespace eofkit
