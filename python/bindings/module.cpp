// eofkit._core: the library's commands, with their options as text. _core.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "eofkit/commands.hpp"
#include "held.hpp"
#include "listener.hpp"
#include "lone_mpi.hpp"
#include "parts.hpp"

namespace eofkit::python {
namespace {

namespace nb = nanobind;

// Names of files need not be UTF-8, so all text that may hold one crosses as bytes.
using Settings = std::vector<std::pair<std::string, nb::bytes>>;

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Calls `visit(options, function)` for the named command.
template <class Visit>
void visit_command(std::string_view name, Visit visit) {
  bool is_found = false;
  for_each_command([&](const auto& command) {
    if (name != command.name) return;
    is_found = true;
    visit(command.options, command.run);
  });
  if (!is_found) throw nb::value_error("there is no such command");
}

/// `operands` are the words between the command and its options.
template <class Request>
Request make_request(std::string_view command, std::span<const nb::bytes> operands,
                     std::span<const Option<Request>> options, const Settings& settings) {
  Request request;
  [[maybe_unused]] const auto take_first = [&] {
    if (operands.empty()) throw nb::value_error("an operand is missing");
    return text_of(std::exchange(operands, operands.subspan(1)).front());
  };
  if constexpr (std::is_same_v<Request, EofRequest>) {
    if (command == "index") request = index_request(take_first());
  } else if constexpr (std::is_same_v<Request, RegressRequest>) {
    request.series.path = take_first();
  } else if constexpr (requires { request.modes.empty(); }) {
    request.modes = take_first();
  }
  if constexpr (requires { request.input; })
    std::ranges::transform(operands, std::back_inserter(request.input.paths), text_of);
  if constexpr (requires { request.left; })
    std::ranges::transform(operands, std::back_inserter(request.left.input.paths), text_of);
  bool is_after_with = false;
  for (const auto& [name, value] : settings) {
    is_after_with |= name == "with";
    const Option<Request>* option = find_option(options, name, is_after_with);
    if (option == nullptr) throw nb::value_error("there is no such option");
    option->set(request, text_of(value));
  }
  return request;
}

nb::bytes run(std::string_view command, const std::vector<nb::bytes>& operands, const Settings& settings,
              nb::handle datasets, std::optional<MPI_Fint> handle, const nb::callable& hear,
              const nb::callable& show_progress) {
  const HeldInputs inputs(datasets);
  std::string plan;
  visit_command(command, [&](auto options, auto function) {
    const auto request = make_request(command, operands, options, settings);
    start_lone_mpi();
    MPI_Comm comm = handle ? MPI_Comm_f2c(*handle) : MPI_COMM_SELF;
    int ranks = 1;
    if (handle) MPI_Comm_size(comm, &ranks);
    Listener listener(hear, show_progress, ranks == 1);
    try {
      const nb::gil_scoped_release unlocked;
      [[maybe_unused]] const auto result = function(comm, request, listener.observer());
      if constexpr (requires { result.plan; }) plan = result.plan;
      if constexpr (requires { result.description; }) plan = result.description;
    } catch (const Error&) {
      listener.raise_pending();
      throw;
    }
    listener.raise_pending();
  });
  return nb::bytes(plan.data(), plan.size());
}

void check(std::string_view command, const std::vector<nb::bytes>& operands, const Settings& settings) {
  visit_command(command, [&](auto options, auto) { make_request(command, operands, options, settings); });
}

nb::list describe_options(std::string_view command) {
  nb::list rows;
  visit_command(command, [&](auto options, auto) {
    for (const auto& option : options)
      rows.append(nb::make_tuple(option.name, option.value_name, option.help, option.repeatable,
                                 option.scope != FieldScope::all));
  });
  return rows;
}

void raise_failure(const std::exception_ptr& fault, void* failure) {
  try {
    std::rethrow_exception(fault);
  } catch (const Error& error) {
    const nb::tuple arguments =
        nb::make_tuple(static_cast<int>(error.kind()), nb::bytes(error.worded(Wording::keywords).c_str()));
    PyErr_SetObject(static_cast<PyObject*>(failure), arguments.ptr());
  }
}

}  // namespace
}  // namespace eofkit::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code.
  using namespace eofkit::python;
  PyObject* failure = PyErr_NewException("eofkit._core.Failure", nullptr, nullptr);
  module.attr("Failure") = nb::handle(failure);
  nb::register_exception_translator(raise_failure, failure);

  module.attr("version") = eofkit::version();
  module.def("options", describe_options);
  module.def("check", check);
  module.def("run", run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  bind_mpi(module);
  bind_samples(module);
  bind_held(module);
}
