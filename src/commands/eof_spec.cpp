#include "commands/eof_spec.hpp"

#include "commands/report.hpp"
#include "commands/steps_spec.hpp"
#include "eofkit/options.hpp"
#include "io/arrow/arrow.hpp"
#include "io/writer.hpp"
#include "results/modes/pc_file.hpp"

namespace eofkit::commands {
namespace {

/// With the choices that others imply.
EofRequest completed(EofRequest request) {
  if (!request.index.empty() && request.svd.modes == 0 && request.svd.variance == 0) request.svd.modes = 1;
  request.preparation = with_implied_steps(request.preparation, std::ssize(request.input.variables));
  return request;
}

results::ExtraMaps parse_maps(const std::string& text) {
  results::ExtraMaps maps;
  for (const std::string& name : split(text, ",")) {
    if (!is_one_of(name, {"unit", "correlation"}))
      throw input_error("<maps> takes unit, correlation or unit,correlation, and not '{}'.", text);
    (name == "unit" ? maps.unit : maps.correlation) = true;
  }
  return maps;
}

analysis::SignRequest parse_sign(const std::string& text) {
  if (!text.ends_with(":+") && !text.ends_with(":-"))
    throw input_error("<sign> takes LAT,LON:+ or LAT,LON:-, such as 70N,10W:-, and not '{}'.", text);
  return {dataset::parse_site(text.substr(0, text.size() - 2), phrase("<sign>")), text.back() == '+'};
}

analysis::Scenario parse_scenario(const EofRequest& request) {
  if (request.explain_ranks != 0 && (!request.explain || request.explain_ranks < 0))
    throw input_error(
        "<ranks> takes a positive number, and goes with <explain true>. To run on several ranks, use mpirun "
        "-n or srun.");
  if (request.explain_node.empty()) return {request.explain_ranks, {}, request.budget.memory};
  if (!request.explain) throw input_error("<node> goes with <explain true>.");
  const std::vector<std::string> sides = split(request.explain_node, ",");
  const Index cores = sides.size() == 2 ? parse_integer(sides[0]).value_or(0) : 0;
  const Index memory = sides.size() == 2 ? parse_byte_size(sides[1]).value_or(0) : 0;
  if (cores < 1 || cores > 100'000 || memory < 100 * mebibyte)
    throw input_error("<node> takes the cores and the memory of a node, such as 128,256G, and not '{}'.",
                      request.explain_node);
  if (request.svd.threads > cores)
    throw input_error("<threads {}> is more than the {} of <node>.", request.svd.threads,
                      counted(cores, "core"));
  return {request.explain_ranks, analysis::Node{static_cast<int>(cores), memory}, request.budget.memory};
}

methods::BootstrapOptions parse_bootstrap(const EofRequest& request) {
  if (request.bootstrap == 0 && (request.block != 0 || request.seed != 0))
    throw input_error("<block> and <seed> go with <bootstrap>, such as <bootstrap 1000>.");
  if (request.bootstrap < 0 || request.bootstrap == 1)
    throw input_error("<bootstrap> takes 2 resamples or more, such as 1000, and not {}.", request.bootstrap);
  if (request.block < 0) throw input_error("<block> cannot be negative, as {} is.", request.block);
  return {request.bootstrap, request.block, static_cast<std::uint64_t>(request.seed)};
}

methods::ModeForm parse_form(const EofRequest& request) {
  if (request.pad && !request.hilbert) throw input_error("<pad true> goes with <hilbert true>.");
  if (request.embed.empty()) return {request.hilbert ? methods::ModeKind::hilbert : methods::ModeKind::eof};
  if (request.hilbert)
    throw input_error("<hilbert true> and <embed> are two ways to find waves. Choose one.");
  constexpr Index most = 1'000'000'000;
  const std::size_t comma = request.embed.find(',');
  const std::string_view text = request.embed;
  const Index copies = parse_integer(trim(text.substr(0, comma))).value_or(0);
  const Index step = comma == std::string::npos ? 1 : parse_integer(trim(text.substr(comma + 1))).value_or(0);
  if (copies < 1 || step < 1 || copies > most || step > most)
    throw input_error(
        "<embed> takes a number of copies, and may add the samples between them, such as 12 or 4,3, and not "
        "'{}'.",
        text);
  return {methods::ModeKind::embed, copies, step};
}

/// Refuses what is defined for plain EOFs only.
void check_waves(const EofSpec& spec) {
  const EofRequest& request = spec.request;
  const std::string method = request.hilbert ? phrase("<hilbert true>") : phrase("<embed>");
  if (request.rotation != Rotation::none)
    throw input_error("<rotate> is for plain EOFs, and would mix the phases or lags of {}.", method);
  if (request.bootstrap != 0)
    throw input_error("<bootstrap> is for plain EOFs, since resamples break the order of time that {} uses.",
                      method);
  if (!request.maps.empty()) throw input_error("<maps> are for plain EOFs, and not for {}.", method);
  if (!request.index.empty())
    throw input_error("the index {} is a plain EOF. For {}, use eof with its region.", request.index, method);
  if (io::has_hdf5_suffix(spec.run.output))
    throw input_error(
        "{}: only NetCDF has room for the modes of {}. End the name in .nc, or for the series alone in .csv "
        "or "
        ".parquet.",
        spec.run.output, method);
}

void check_outputs(const EofSpec& spec) {
  const std::string& output = spec.run.output;
  spec.run.refuse_output(
      {".html", ".json", ".zarr"},
      "modes are written as NetCDF, HDF5 or Parquet. End the name in .nc, .h5 or .parquet, or "
      "for the series alone in .csv.");
  if ((spec.maps.unit || spec.maps.correlation) &&
      (results::is_table_output(output) || io::has_hdf5_suffix(output)))
    throw input_error("{}: only NetCDF has room for <maps>. End the name in .nc.", output);
  if (!spec.request.report.empty()) check_page_name(spec.request.report);
}

}  // namespace

EofSpec parse_eof(const EofRequest& given) {
  EofSpec spec{completed(given)};
  const EofRequest& request = spec.request;
  solve::check_options(request.svd);
  if (const double count = request.effective_samples; count != 0 && !(count >= 1 && std::isfinite(count)))
    throw input_error("<effective-samples> must be 1 or more, not {:g}.", count);
  spec.run = spec::parse_run("eof", eof_options(), request);
  if (request.preparation.gaps == Gaps::keep)
    throw input_error(
        "modes need a value everywhere, so they cannot have <gaps keep>. Use <gaps mean> or <gaps drop>.");
  spec.matrix.preparation = parse_steps(request.preparation, spec.run);
  spec.matrix.weights = spec::parse(request.weights, request.weight_variable);
  spec.matrix.balance = request.balance;
  spec.matrix.is_of_an_index = !request.index.empty();
  spec.run.other_inputs.push_back(spec::file_of(spec.matrix.weights.variable));
  spec.maps = parse_maps(request.maps);
  if (!request.sign.empty()) spec.sign = parse_sign(request.sign);
  spec.scenario = parse_scenario(request);
  spec.bootstrap = parse_bootstrap(request);
  spec.form = parse_form(request);
  const bool is_plain = spec.form.kind == methods::ModeKind::eof;
  spec.run.writes_tables = is_plain && request.index.empty() && io::has_parquet_suffix(request.output);
  if (!is_plain) check_waves(spec);
  check_outputs(spec);
  return spec;
}

}  // namespace eofkit::commands
