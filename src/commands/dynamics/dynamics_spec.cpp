#include "commands/dynamics/dynamics_spec.hpp"

#include "eofkit/options.hpp"

namespace eofkit::commands {
namespace {

/// Without the output, which `eof` would take in more formats.
EofRequest as_request_of_eof(const DynamicsRequest& given) {
  EofRequest request;
  request.input = given.input;
  request.report = given.report;
  request.preparation = given.preparation;
  request.weights = given.weights;
  request.weight_variable = given.weight_variable;
  request.balance = given.balance;
  request.svd = given.svd;
  request.budget = given.budget;
  request.checkpoints = given.checkpoints;
  request.stats = given.stats;
  request.explain = given.explain;
  request.explain_ranks = given.explain_ranks;
  request.explain_node = given.explain_node;
  return request;
}

template <class Request>
DynamicsSpec parse_dynamics(methods::ModeForm form, std::span<const Option<Request>> options,
                            Request request) {
  const char* name = form.name();
  if (request.pcs < 1) throw input_error("say how many PCs stand for the field with <pcs>, as in <pcs 10>.");
  if (request.svd.variance != 0)
    throw input_error("{} has no <variance>. Count the modes with <modes>.", name);

  DynamicsSpec spec;
  spec.eof = parse_eof(as_request_of_eof(request));
  request.preparation = spec.eof.request.preparation;
  spec.eof.run.command = spec::command_line(name, options, request);
  spec.eof.run.output = request.output;
  spec.eof.run.refuse_output(
      {".html", ".json", ".zarr", ".h5", ".hdf5"},
      "these modes are written as NetCDF. End the name in .nc, or for the series alone in .csv or .parquet.");
  spec.traits = runtime::traits_of(name, options, request);
  spec.pcs = request.pcs;
  spec.modes = request.svd.modes == 0 || request.svd.modes == all_modes ? request.pcs : request.svd.modes;
  spec.svd = request.svd;
  spec.svd.modes = spec.pcs;
  spec.eof.request.svd.modes = spec.kept_modes();
  spec.eof.form = form;
  return spec;
}

/// A piece and its mirror image repeat after twice its length, so a longer cutoff cannot tell slow from fast.
/// Each piece has its straight line counted as slow, so it is their number that harms, and not a short one.
void check_lengths(const dataset::Timeline& samples, const methods::LfcaOptions& options,
                   const std::string& words, Journal& journal) {
  const Range shortest = std::ranges::min(options.pieces, {}, &Range::size);
  if (options.cutoff <= real(shortest.size())) return;
  const Index pieces = std::ssize(options.pieces);
  const std::string piece =
      pieces == 1 ? fmt::format("the record of {}", counted(shortest.size(), "step"))
                  : fmt::format("the piece of {} from {} to {}", counted(shortest.size(), "step"),
                                samples.describe(samples.samples[shortest.begin]),
                                samples.describe(samples.samples[shortest.end - 1]));
  if (options.cutoff <= 2 * real(std::ssize(samples.samples)) / real(pieces))
    return journal.notice("{} is longer than {}, so little more than a straight line counts as slow there.",
                          words, piece);
  if (pieces == 1)
    throw input_error("{} is {:g} steps, which is over twice {}. Choose a shorter one.", words,
                      options.cutoff, piece);
  throw input_error(
      "{} is {:g} steps, which is over twice the mean length of the record's {} pieces. The shortest is {}. "
      "The "
      "filter crosses no hole and no gap between seasons or members. Choose a shorter cutoff, a part with "
      "<time>, or one mean a year with <season>.",
      words, options.cutoff, pieces, piece);
}

methods::LfcaOptions lfca_options_for(const spec::Given<cf::FilterPeriod>& cutoff,
                                      const dataset::Timeline& samples, Journal& journal) {
  methods::LfcaOptions options;
  options.pieces = transform::even_pieces(samples, "lfca");
  options.cutoff = transform::period_in_steps(cutoff, samples, cutoff.words);
  if (options.cutoff <= 2) {
    throw input_error(
        "{} would count everything as slow, since {} show no period under two steps.", cutoff.words,
        samples.calendar ? "steps of " + dataset::describe_duration(samples.usual_step) : "its samples");
  }
  check_lengths(samples, options, cutoff.words, journal);
  options.weights = transform::lanczos_weights(options.cutoff, methods::lfca_half_width(options.cutoff));
  return options;
}

}  // namespace

DynamicsSpec parse_pop(const PopRequest& given) {
  if (given.lag < 1) throw input_error("<lag> takes 1 step or more, and not {}.", given.lag);
  DynamicsSpec spec = parse_dynamics({methods::ModeKind::pop}, pop_options(), given);
  spec.lag = given.lag;
  return spec;
}

DynamicsSpec parse_lfca(const LfcaRequest& given) {
  DynamicsSpec spec = parse_dynamics({methods::ModeKind::lfca}, lfca_options(), given);
  spec.cutoff = spec::given("cutoff", std::string(trim(given.cutoff)), cf::parse_filter_period);
  if (!spec.cutoff) throw input_error("say which periods are slow with <cutoff>, as in <cutoff 10y>.");
  return spec;
}

methods::DynamicsOptions options_for(const DynamicsSpec& spec, const analysis::Pipeline& pipeline,
                                     Journal& journal) {
  const dataset::Timeline& samples = pipeline.sampling().samples();
  return about(pipeline.fields()[0].source.subject(), [&]() -> methods::DynamicsOptions {
    if (spec.cutoff) return lfca_options_for(*spec.cutoff, samples, journal);
    methods::PopOptions options;
    options.lag = spec.lag;
    options.pieces = transform::even_pieces(samples, "pop");
    methods::check_pop(options, spec.pcs);
    return options;
  });
}

}  // namespace eofkit::commands
