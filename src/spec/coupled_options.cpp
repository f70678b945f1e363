// The options of `mca` and `cca`. Their tables read like the command line: those of the left field, --with,
// the same for the right field, and those for both.

#include "spec/coupled_options.hpp"

#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit {
namespace spec {
namespace {

constexpr const char* one_field = "For the field on that side of --with";

struct Lag : Text<Index> {
  static Index parse(std::string_view text) {
    const auto steps = parse_integer(text);
    if (!steps || !std::in_range<int>(*steps)) throw input_error("a whole number of samples");
    return *steps;
  }
};

bool is_period(const Option<eofkit::Input>& option) { return option.name == "time"; }

Table<CoupledField> field_options() {
  using F = CoupledField;
  Table<eofkit::Input> reading = input_options();
  std::erase_if(reading.options, is_period);
  return Table<F>()
      .add(&F::input, reading)
      .add(map_step_options<F>())
      .add(weights_option<F>(one_field))
      .add("balance", "", &F::balance, "Give each of several variables a total variance of 1");
}

Table<CoupledRequest> options_of_side(CoupledField CoupledRequest::*field, FieldScope side) {
  Table<CoupledRequest> table = Table<CoupledRequest>().add(field, field_options());
  for (Option<CoupledRequest>& option : table.options) {
    option.group = one_field;
    option.scope = side;
  }
  return table;
}

Table<CoupledRequest> with_option() {
  using R = CoupledRequest;
  const auto paths = Table<eofkit::Input>().under("Fields").add("with", "FILE...", &eofkit::Input::paths,
                                                                "The inputs of the right field. Required");
  return Table<R>().add(&R::right, Table<CoupledField>().add(&CoupledField::input, paths));
}

/// Each sets the input of both fields.
Table<CoupledRequest> for_both_inputs(const Table<eofkit::Input>& inputs) {
  Table<CoupledRequest> table;
  for (const Option<eofkit::Input>& own : inputs.options) {
    const auto set = [set_one = own.set](CoupledRequest& request, std::string_view text) {
      set_one(request.left.input, text);
      set_one(request.right.input, text);
    };
    const auto get = [get_one = own.get](const CoupledRequest& request) {
      return get_one(request.left.input);
    };
    table.options.push_back(
        {own.name, own.letter, own.value_name, own.group, own.help, own.repeatable, set, get});
  }
  return table;
}

/// `modes` is the help of -k, and `solver` that of --solver.
Table<CoupledRequest> coupled_solver_options(const char* modes, const char* solver) {
  Table<SvdOptions> table = solver_options();
  for (Option<SvdOptions>& option : table.options) {
    if (option.name == "modes") option.help = modes;
    if (option.name == "solver") option.help = solver;
    if (option.name == "variance")
      option.help = "Take enough modes for this fraction of the squared covariance";
  }
  return Table<CoupledRequest>().add(&CoupledRequest::svd, table);
}

Table<CoupledRequest> fields_and_outputs() {
  using R = CoupledRequest;
  Table<eofkit::Input> period = input_options();
  std::erase_if(period.options, std::not_fn(is_period));
  period.options.at(0).group = "Fields";
  return options_of_side(&R::left, FieldScope::left)
      .add(with_option())
      .add(options_of_side(&R::right, FieldScope::right))
      .add(for_both_inputs(period))
      .under("Fields")
      .add<Lag>("lag", "N", &R::lag, "Pair the left field with the right one N samples later")
      .under("Output")
      .add("o,output", "FILE", &R::output, "CF NetCDF-4, or the series alone (.csv, .parquet)")
      .add("report", "FILE.html", &R::report, "Also write a page of paired maps and series")
      .add(&R::preparation, series_step_options());
}

Table<CoupledRequest> coupled_running_options() {
  using R = CoupledRequest;
  return scenario_options<R>()
      .add(&R::checkpoints, checkpoint_options())
      .add(for_both_inputs(mpi_io_options()))
      .add(running_options<R>());
}

Table<CcaRequest> pcs_option() {
  const auto set = [](CcaRequest& request, std::string_view text) {
    const std::size_t comma = text.find(',');
    request.left_pcs = parse_integer(text.substr(0, comma)).value_or(0);
    request.right_pcs = parse_integer(text.substr(comma + 1)).value_or(0);
    if (request.left_pcs < 1 || request.right_pcs < 1)
      throw input_error("<pcs> takes one or two whole numbers from 1 up, such as 10,6, and not '{}'.", text);
  };
  const auto get = [](const CcaRequest& request) {
    std::vector<std::string> texts;
    if (request.left_pcs != 0) texts.push_back(fmt::format("{},{}", request.left_pcs, request.right_pcs));
    return texts;
  };
  Table<CcaRequest> table;
  table.options.push_back({"pcs", 0, "P[,Q]", "Solving",
                           "How many PCs stand for the left and the right field. Required", false, set, get});
  return table;
}

}  // namespace

template <>
std::vector<std::string> words_for<Whiten>() {
  return {"both", "left"};
}

bool is_for_one_field(const std::string& name) {
  const Option<McaRequest>* option = find_option(mca_options(), name, false);
  return option != nullptr && option->scope != FieldScope::all;
}

}  // namespace spec

std::span<const Option<McaRequest>> mca_options() {
  using R = McaRequest;
  static const auto table =
      spec::inherited<R>(
          spec::fields_and_outputs().add(spec::coupled_solver_options(
              "How many modes; 10 unless --variance is given", "gram or block, which give the same modes")))
          .under("Testing")
          .add("surrogates", "N", &R::surrogates, "Write p-values from N right fields with random phases")
          .add("seed", "N", &R::seed, "The seed of those phases")
          .add(spec::inherited<R>(spec::coupled_running_options()));
  return table.options;
}

std::span<const Option<CcaRequest>> cca_options() {
  using R = CcaRequest;
  static const auto table =
      spec::inherited<R>(spec::fields_and_outputs())
          .add(spec::pcs_option())
          .under("Solving")
          .add("whiten", "", &R::whiten, "Whose PCs get unit variance; left is redundancy analysis")
          .add(spec::inherited<R>(
              spec::coupled_solver_options("How many modes; by default all", "How the PCs are found")
                  .add(spec::coupled_running_options())));
  return table.options;
}

}  // namespace eofkit
