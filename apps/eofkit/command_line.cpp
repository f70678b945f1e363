#include "command_line.hpp"

#include <CLI/CLI.hpp>

#include "eofkit/options.hpp"

namespace eofkit::app {
namespace {

constexpr const char* eof_examples = R"(Examples:
  eofkit eof sst.nc -k 5 -o modes.nc
  eofkit eof slp.zarr --lat 20N:80N --lon 90W:40E --time 1979:2020 -o modes.nc
  mpirun -n 8 eofkit eof 'thetao_*.nc' -k 20 -o modes.nc
  srun eofkit eof ocean.h5 -v rows --row-coords rows.csv -k 100 -o svd.h5

Exit status: 0 done; 2 the command line or the input cannot be used;
3 the solver did not converge; 1 anything else.)";

constexpr const char* info_examples = R"(Examples:
  eofkit info 'thetao_*.nc'
  eofkit info history/ -v ssh --grid mesh.nc --time 2000:2009 --json)";

constexpr const char* synth_examples = R"(Examples:
  eofkit synth -o field.nc --land 0.3 && eofkit eof field.nc -o modes.nc
  srun eofkit synth -o ocean.h5 --shape time=1477,depth=40,lat=360,lon=720 --type float64 --noise 1e-5)";

template <class Request>
CLI::App* add_command(CLI::App& app, const char* name, const char* summary,
                      std::span<const Option<Request>> options, Request& request, bool& quiet) {
  CLI::App* command = app.add_subcommand(name, summary);
  for (const Option<Request>& option : options) {
    const std::string names =
        (option.letter != 0 ? std::string{'-', option.letter, ','} : "") + "--" + option.name;
    if (option.value_name.empty()) {
      command
          ->add_flag_callback(
              names, [&option, &request] { option.set(request, "true"); }, option.help)
          ->group(option.group);
      continue;
    }
    const auto apply = [&option, &request](const CLI::results_t& values) {
      for (const std::string& value : values) option.set(request, value);
      return true;
    };
    CLI::Option* added =
        command->add_option(names, apply, option.help)->type_name(option.value_name)->group(option.group);
    if (option.repeatable) added->take_all();
    if (const auto usual = option.get(Request()); usual.size() == 1 && usual[0] != "0")
      added->default_str(usual[0]);
  }
  if constexpr (requires { request.input; })
    command
        ->add_option("INPUT", request.input.paths, "Files, Zarr stores, folders, quoted globs or @list.txt")
        ->required()
        ->type_name("");
  command->add_flag("-q,--quiet", quiet, "Print only the result, notices and errors")->group("Running");
  return command;
}

}  // namespace

Invocation parse_command_line(int argc, const char* const* argv) {
  CLI::App app(
      "Exact EOFs of large climate fields, from NetCDF, HDF5 and Zarr, alone or under mpirun or srun.",
      "eofkit");
  app.set_version_flag("--version", "eofkit " + std::string(version()));
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);

  bool quiet = false;
  EofRequest eof_request;
  CLI::App* eof_command =
      add_command(app, "eof", "Compute spatial and temporal EOFs", eof_options(), eof_request, quiet);
  eof_command->footer(eof_examples);
  InfoRequest info_request;
  CLI::App* info_command = add_command(app, "info", "Describe the files, and what eof would make of them",
                                       info_options(), info_request, quiet);
  info_command->footer(info_examples);
  SynthRequest synth_request;
  CLI::App* synth_command = add_command(app, "synth", "Write a field with planted, known modes",
                                        synth_options(), synth_request, quiet);
  synth_command->footer(synth_examples);
  app.footer(std::string("`eofkit COMMAND --help` lists a command's options.\n\n") + eof_examples);

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {PrintText{app.help()}};
  } catch (const CLI::CallForVersion& request) {
    return {PrintText{std::string(request.what()) + "\n"}};
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    throw Error(ErrorKind::input, std::string(error.what()) + ". See `eofkit " + command + "--help`.");
  }
  if (eof_command->parsed() && eof_request.output.empty() && !eof_request.explain) {
    throw Error(ErrorKind::input, "there is no output. Name one with -o, as in -o modes.nc.");
  }
  if (eof_command->parsed()) return {eof_request, quiet};
  if (info_command->parsed()) return {info_request, quiet};
  if (synth_command->parsed()) return {synth_request, quiet};
  throw Error(ErrorKind::input, "name a command: eof, info or synth. See `eofkit --help`.");
}

}  // namespace eofkit::app
