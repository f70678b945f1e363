#include "commands/coupled/coupled_spec.hpp"

#include "commands/steps_spec.hpp"
#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit::commands {
namespace {

/// With the choices that others imply.
void complete_fields(CoupledRequest& request) {
  Input& left = request.left.input;
  Input& right = request.right.input;
  if (left.paths.empty() || right.paths.empty())
    throw input_error(
        "there must be two fields. Name the left one's inputs, and after <with> the right one's.");
  for (const Option<Preparation>& option : spec::map_step_options<Preparation>().options) {
    if (option.get(request.preparation) != option.get({}))
      throw input_error("<{}> belongs to one field. Set it in the request's left or right.", option.name);
  }
  for (std::string Input::*shared : {&Input::time, &Input::sample_dimension}) {
    if ((left.*shared).empty()) left.*shared = right.*shared;
    if ((right.*shared).empty()) right.*shared = left.*shared;
  }
  if (left.time != right.time)
    throw input_error("<time> is for both fields, and cannot be {} and {}.", left.time, right.time);
  request.preparation = with_implied_steps(request.preparation, 2);
}

EofRequest as_one_field(const CoupledRequest& both, const CoupledField& field) {
  EofRequest request;
  request.input = field.input;
  request.input.time = both.left.input.time;
  request.report = both.report;
  request.preparation = both.preparation;
  request.preparation.multiply = field.multiply;
  request.preparation.vertical = field.vertical;
  request.preparation.to_grid = field.to_grid;
  request.preparation.regrid = field.regrid;
  request.weights = field.weights;
  request.weight_variable = field.weight_variable;
  request.balance = field.balance;
  request.svd = both.svd;
  request.budget = both.budget;
  request.checkpoints = both.checkpoints;
  request.stats = both.stats;
  request.explain = both.explain;
  request.explain_ranks = both.explain_ranks;
  request.explain_node = both.explain_node;
  return request;
}

template <class Request>
CoupledSpec parse_coupled(const char* name, std::span<const Option<Request>> options, Request request) {
  complete_fields(request);
  (void)parse_eof(as_one_field(request, {}));  // What is wrong for both is blamed on neither.
  CoupledSpec spec;
  spec.name = name;
  spec.request = request;
  spec.traits = runtime::traits_of(name, options, request);
  spec.sides[0] = about("the left field", [&] { return parse_eof(as_one_field(request, request.left)); });
  spec.sides[1] = about("the right field", [&] { return parse_eof(as_one_field(request, request.right)); });

  const spec::Run& right = spec.sides[1].run;
  spec.run = spec.sides[0].run;
  spec.run.command = spec::command_line(name, options, request);
  spec.run.right = {right.input, right.keeps_to_box, right.factor};
  append(spec.run.other_inputs, right.other_inputs);
  spec.run.output = request.output;
  spec.run.refuse_output(
      {".html", ".json", ".zarr", ".h5", ".hdf5"},
      "coupled modes are written as NetCDF. End the name in .nc, or for the series alone in "
      ".csv or .parquet.");
  return spec;
}

}  // namespace

CoupledSpec parse_mca(const McaRequest& given) {
  if (given.surrogates < 0 || given.seed < 0)
    throw input_error("<surrogates> and <seed> cannot be negative.");
  if (given.seed != 0 && given.surrogates == 0) throw input_error("<seed> goes with <surrogates N>.");
  CoupledSpec spec = parse_coupled("mca", mca_options(), given);
  spec.method = methods::McaOptions{
      .svd = given.svd, .surrogates = given.surrogates, .seed = static_cast<std::uint64_t>(given.seed)};
  return spec;
}

CoupledSpec parse_cca(const CcaRequest& given) {
  if (given.left_pcs < 1 || given.right_pcs < 1)
    throw input_error("say how many PCs stand for each field with <pcs>, as in <pcs 10,6>.");
  CoupledSpec spec = parse_coupled("cca", cca_options(), given);
  spec.method = methods::CcaOptions{.left_pcs = given.left_pcs,
                                    .right_pcs = given.right_pcs,
                                    .whitens_right = given.whiten == Whiten::both,
                                    .svd = given.svd};
  return spec;
}

}  // namespace eofkit::commands
