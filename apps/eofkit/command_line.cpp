#include "command_line.hpp"

#include "eofkit/build.hpp"
#include "eofkit/commands.hpp"
#include "examples.hpp"
#include "two_fields.hpp"

namespace eofkit::app {
namespace {

template <class Request, class Result>
void prepare_to_run(const Command<Request, Result>& command, const Request& request, Invocation& invocation) {
  if constexpr (requires { request.checkpoints; })
    invocation.keeps_checkpoints = !request.checkpoints.folder.empty();
  // The library can return these results, and the program must write them.
  if constexpr (requires(Result result) { result.plan; }) {
    if (request.output.empty() && !request.explain)
      throw Error(ErrorKind::input, "there is no output. Name one with -o, as in -o out.nc.");
  }
  invocation.run = [run = command.run, request](MPI_Comm comm, const Observer& observer) -> Printout {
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

/// The operand before the inputs, if the command has one. Options are applied in the order in which they are
/// added, so all others override an index's recipe.
template <class Request>
void add_first_operand(CLI::App& command, [[maybe_unused]] Request& request) {
  CLI::Option* operand = nullptr;
  if constexpr (std::is_same_v<Request, EofRequest>) {
    const auto choose = [&request](const std::string& name) { request = index_request(name); };
    if (command.get_name() == "index")
      operand = command.add_option_function<std::string>("NAME", choose, "nao, ao, sam or pdo");
  } else if constexpr (std::is_same_v<Request, RegressRequest>) {
    operand = command.add_option("SERIES", request.series.path,
                                 "An output with a pc, or a table of time and series");
  } else if constexpr (std::is_same_v<Request, ReportRequest>) {
    operand = command.add_option("MODES", request.modes, "A NetCDF file that eof, index or project wrote");
  } else if constexpr (requires { request.modes.empty(); }) {
    operand = command.add_option("MODES", request.modes, "A NetCDF file that eof or index wrote");
  }
  if (operand != nullptr) operand->required()->type_name("");
}

template <class Request, class Result>
void add_command(CLI::App& app, const Command<Request, Result>& listed, Invocation& invocation) {
  CLI::App* command = app.add_subcommand(listed.name, listed.summary)->footer(examples_of(listed.name));
  const auto held = std::make_shared<Request>();
  Request& request = *held;
  constexpr bool has_two_fields = requires { request.left; };
  command->final_callback([command, listed, held, &invocation] {
    if constexpr (has_two_fields) apply_by_position(*command, listed.options, *held);
    prepare_to_run(listed, *held, invocation);
  });
  add_first_operand(*command, request);
  for (const Option<Request>& option : listed.options) {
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

}  // namespace

void declare_commands(CLI::App& app, Invocation& invocation) {
  app.name("eofkit")->description(
      "Exact EOFs of large climate fields, from NetCDF, HDF5 and Zarr, alone or under mpirun or srun.");
  app.set_version_flag("--version", "eofkit " + std::string(version()));
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);

  for_each_command([&](const auto& command) { add_command(app, command, invocation); });
  app.footer("`eofkit COMMAND --help` lists a command's options.\n\n" + examples_of("eof"));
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
    return printing(std::string(request.what()) + "\n" + describe_build());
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
