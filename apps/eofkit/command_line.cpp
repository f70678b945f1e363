#include "command_line.hpp"

#include "two_fields.hpp"

namespace eofkit::app {
namespace {

constexpr const char* eof_examples = R"(Examples:
  eofkit eof sst.nc -k 5 -o modes.nc --report modes.html
  eofkit eof slp.zarr --lat 20N:80N --lon 90W:40E --anomaly monthly --season DJFM -o modes.nc
  eofkit eof 'thetao_*.nc' --vertical integral --level 0:700 --anomaly monthly -o upper_ocean.nc
  eofkit eof sst.nc slp.nc -v sst -v slp --anomaly monthly --detrend --rotate varimax -o coupled.nc
  mpirun -n 8 eofkit eof 'thetao_*.nc' -k 20 -o modes.nc
  srun eofkit eof ocean.h5 -v rows --row-coords rows.csv -k 100 -o svd.h5

Exit status: 0 done; 2 the command line or the input cannot be used;
3 the solver did not converge; 75 stopped with a checkpoint; 1 anything else.)";

constexpr const char* index_examples =
    R"(Each prints the eof command that it stands for, and any option overrides the recipe's.

Examples:
  eofkit index nao 'psl_*.nc' --season DJFM -o nao.csv
  eofkit index pdo sst.nc --base 1971:2000 -o pdo.nc)";

constexpr const char* mca_examples = R"(Examples:
  eofkit mca sst.nc --lat 20S:20N --with rain.nc -v pr --anomaly monthly -k 4 -o links.nc
  eofkit mca sst.nc --with 'z500_*.grib' --lat 20N:90N --season DJF --surrogates 999 -o links.nc)";

constexpr const char* cca_examples = R"(Examples:
  eofkit cca sst.nc --lat 20S:20N --with stations.csv --anomaly monthly --lag 3 --pcs 8,6 -o links.nc)";

constexpr const char* pop_examples = R"(Examples:
  eofkit pop sst.nc --lat 20S:20N --anomaly monthly --detrend --pcs 10 --lag 3 -o pops.nc --report pops.html)";

constexpr const char* lfca_examples = R"(Examples:
  eofkit lfca sst.nc --anomaly monthly --pcs 30 --cutoff 10y -k 3 -o slow.nc --report slow.html)";

constexpr const char* project_examples = R"(Examples:
  eofkit project enso.nc sst_2025.nc -o latest.csv
  eofkit project nao.nc 'psl_model_*.nc' --regrid --climatology own -o model_nao.nc)";

constexpr const char* reconstruct_examples = R"(Examples:
  eofkit reconstruct modes.nc -k 3 --time 1997:1998 --anomalies -o el_nino.nc)";

constexpr const char* regress_examples =
    R"(The steps in time that SERIES records are the field's too, unless an option says otherwise.

Examples:
  eofkit regress enso.nc rain.nc -k 2 -o maps.nc --report maps.html
  eofkit regress nino34.csv 'slp_*.nc' --anomaly monthly --detrend --lags -6:12 -o lagged.nc)";

constexpr const char* report_examples = R"(Examples:
  eofkit report modes.nc -o modes.html
  eofkit report ocean_modes.nc -k 3 -o ocean.html)";

constexpr const char* info_examples = R"(Examples:
  eofkit info 'thetao_*.nc'
  eofkit info history/ -v ssh --grid mesh.nc --time 2000:2009 --json)";

constexpr const char* catalog_examples = R"(Examples:
  eofkit catalog 'era5/*.nc' -o era5.json && eofkit eof era5.json --time 2020:2020 -o modes.nc
  mpirun -n 8 eofkit catalog @files.txt -o all.json)";

constexpr const char* rechunk_examples = R"(Examples:
  eofkit rechunk 'tas_*.nc' --chunks time=-1,lat=30,lon=30 -o series.zarr
  mpirun -n 8 eofkit rechunk 'ocean_*.nc' -v thetao -v so --chunks eof --codec deflate:4 --memory 1G -o ocean.nc)";

constexpr const char* prepare_examples = R"(Only the steps that are asked for are done.

Examples:
  eofkit prepare sst.nc --anomaly monthly --base 1991:2020 -o anomalies.nc
  mpirun -n 8 eofkit prepare 'thetao_*.nc' --vertical mean --level 0:300 --resample year -o upper.zarr)";

constexpr const char* extract_examples = R"(Examples:
  eofkit extract sst.nc --lat 5S:5N --lon 170W:120W --mean --anomaly monthly --base 1991:2020 -o nino34.csv
  eofkit extract 'slp_*.nc' --at 12.5S,130.8E --at 17.5S,149.6W -o darwin_tahiti.csv
  eofkit extract 'tas_*.nc' --stations stations.csv -o stations.nc)";

constexpr const char* stats_examples = R"(Examples:
  eofkit stats 'sst_*.nc' --time 1991:2020 --by month -o climatology.nc)";

constexpr const char* synth_examples = R"(Examples:
  eofkit synth -o field.nc --land 0.3 && eofkit eof field.nc -o modes.nc
  srun eofkit synth -o ocean.h5 --shape time=1477,depth=40,lat=360,lon=720 --type float64 --noise 1e-5)";

template <class Request, class Result>
using Command = Result (*)(MPI_Comm, const Request&, const Observer&);

template <class Request, class Result>
void prepare_to_run(Command<Request, Result> run, const Request& request, Invocation& invocation) {
  if constexpr (requires { request.checkpoints; })
    invocation.keeps_checkpoints = !request.checkpoints.folder.empty();
  // The library can return these results, and the program must write them.
  if constexpr (requires(Result result) { result.plan; }) {
    if (request.output.empty() && !request.explain)
      throw Error(ErrorKind::input, "there is no output. Name one with -o, as in -o out.nc.");
  }
  invocation.run = [run, request](MPI_Comm comm, const Observer& observer) -> Printout {
    if constexpr (requires(Result result) { result.description; }) {
      return run(comm, request, observer).description;
    } else {
      return run(comm, request, observer);
    }
  };
}

Invocation printing(std::string text) {
  return {[text = std::move(text)](MPI_Comm /*comm*/, const Observer& /*observer*/) { return text; }};
}

template <class Request, class Result>
void add_command(CLI::App& app, const char* name, const char* summary, const char* examples,
                 Command<Request, Result> run, std::span<const Option<Request>> options,
                 Invocation& invocation, void (*add_first)(CLI::App&, Request&) = nullptr) {
  CLI::App* command = app.add_subcommand(name, summary)->footer(examples);
  const auto held = std::make_shared<Request>();
  Request& request = *held;
  constexpr bool has_two_fields = requires { request.left; };
  command->final_callback([command, options, run, held, &invocation] {
    if constexpr (has_two_fields) apply_by_position(*command, options, *held);
    prepare_to_run(run, *held, invocation);
  });
  if (add_first != nullptr) add_first(*command, request);
  for (const Option<Request>& option : options) {
    if (option.scope == FieldScope::right) continue;
    const bool waits = is_positional(option);
    const std::string names =
        (option.letter != 0 ? std::string{'-', option.letter, ','} : "") + "--" + option.name;
    if (option.value_name.empty()) {
      command
          ->add_flag_function(
              names,
              [&option, &request, waits](std::int64_t count) {
                if (!waits) option.set(request, count > 0 ? "true" : "false");
              },
              option.help)
          ->group(option.group);
      continue;
    }
    const auto apply = [&option, &request, waits](const CLI::results_t& values) {
      if (waits) return true;
      for (const std::string& value : values) option.set(request, value);
      return true;
    };
    CLI::Option* added =
        command->add_option(names, apply, option.help)->type_name(option.value_name)->group(option.group);
    if (option.repeatable || waits) added->take_all();
    if (const auto usual = option.get(Request());
        usual.size() == 1 && usual[0] != "0" && command->get_name() != "index")
      added->default_str(usual[0]);
  }
  if constexpr (requires { request.input; })
    command
        ->add_option("INPUT", request.input.paths, "Files, Zarr stores, folders, quoted globs or @list.txt")
        ->required()
        ->type_name("");
  if constexpr (has_two_fields) add_left_operand(*command);
  command->add_flag("-q,--quiet", invocation.quiet, "Print only the result, notices and errors")
      ->group("Running");
}

/// Options are applied in the order in which they are added, so all others override the recipe.
void add_index_name(CLI::App& command, EofRequest& request) {
  command
      .add_option_function<std::string>(
          "NAME", [&request](const std::string& name) { request = index_request(name); },
          "nao, ao, sam or pdo")
      ->required()
      ->type_name("");
}

void add_series_file(CLI::App& command, RegressRequest& request) {
  command.add_option("SERIES", request.series.path, "An output with a pc, or a table of time and series")
      ->required()
      ->type_name("");
}

template <class Request>
void add_modes_file(CLI::App& command, Request& request) {
  command
      .add_option("MODES", request.modes,
                  std::is_same_v<Request, ReportRequest> ? "A NetCDF file that eof, index or project wrote"
                                                         : "A NetCDF file that eof or index wrote")
      ->required()
      ->type_name("");
}

}  // namespace

void declare_commands(CLI::App& app, Invocation& invocation) {
  app.name("eofkit")->description(
      "Exact EOFs of large climate fields, from NetCDF, HDF5 and Zarr, alone or under mpirun or srun.");
  app.set_version_flag("--version", "eofkit " + std::string(version()));
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);

  add_command(app, "eof", "Compute spatial and temporal EOFs", eof_examples, eof, eof_options(), invocation);
  add_command(app, "index", "Compute the NAO, AO, SAM or PDO index", index_examples, eof, eof_options(),
              invocation, add_index_name);
  add_command(app, "mca", "Find the modes of two fields that covary most", mca_examples, mca, mca_options(),
              invocation);
  add_command(app, "cca", "Find the modes of two fields' PCs that correlate most", cca_examples, cca,
              cca_options(), invocation);
  add_command(app, "pop", "Find oscillations in the PCs, with their periods and decay times", pop_examples,
              pop, pop_options(), invocation);
  add_command(app, "lfca", "Find the patterns that change most slowly", lfca_examples, lfca, lfca_options(),
              invocation);
  add_command(app, "project", "Project other data on saved modes", project_examples, project,
              project_options(), invocation, add_modes_file<ProjectRequest>);
  add_command(app, "reconstruct", "Rebuild the field from saved modes", reconstruct_examples, reconstruct,
              reconstruct_options(), invocation, add_modes_file<ReconstructRequest>);
  add_command(app, "regress", "Map a field's regression on series, with significance", regress_examples,
              regress, regress_options(), invocation, add_series_file);
  add_command(app, "report", "Draw modes, a projection or a regression on one HTML page", report_examples,
              report, report_options(), invocation, add_modes_file<ReportRequest>);
  add_command(app, "info", "Describe the files, and what eof would make of them", info_examples, info,
              info_options(), invocation);
  add_command(app, "catalog", "Save what opening many files finds, as one input", catalog_examples, catalog,
              catalog_options(), invocation);
  add_command(app, "rechunk", "Copy the values into another chunk layout", rechunk_examples, rechunk,
              rechunk_options(), invocation);
  add_command(app, "prepare", "Write the field after steps of preparation", prepare_examples, prepare,
              prepare_options(), invocation);
  add_command(app, "extract", "Write series at points, or the mean of a region", extract_examples, extract,
              extract_options(), invocation);
  add_command(app, "stats", "Write each point's mean, deviation, extremes and count", stats_examples, stats,
              stats_options(), invocation);
  add_command(app, "synth", "Write a field with planted, known modes", synth_examples, synth, synth_options(),
              invocation);
  app.footer(std::string("`eofkit COMMAND --help` lists a command's options.\n\n") + eof_examples);
}

Invocation parse_command_line(int argc, const char* const* argv) {
  CLI::App app;
  Invocation invocation;
  declare_commands(app, invocation);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return printing(app.help());
  } catch (const CLI::CallForVersion& request) {
    return printing(std::string(request.what()) + "\n");
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    throw Error(ErrorKind::input, std::string(error.what()) + ". See `eofkit " + command + "--help`.");
  }
  if (invocation.run) return invocation;
  std::string names;
  for (const CLI::App* command : app.get_subcommands({}))
    names += (names.empty() ? "" : ", ") + command->get_name();
  throw Error(ErrorKind::input, "name a command: " + names + ". See `eofkit --help`.");
}

}  // namespace eofkit::app
