#include "runtime/sides.hpp"

#include "parallel/communicator.hpp"
#include "spec/coupled_options.hpp"

namespace eofkit::runtime {
namespace {

/// What two fields change about the options that an error recommends.
std::string advice_on(const Error& error) {
  std::string advice;
  for (const std::string& option : error.options()) {
    if (option == "sample-dim") return " Members are paired by their labels, so both fields need them.";
    if (spec::is_for_one_field(option))
      advice += (advice.empty() ? " Each field has its own " : " and ") + phrase("<{}>", option);
  }
  return advice.empty() ? "" : advice + ".";
}

}  // namespace

std::string_view name_of(FieldScope side) {
  return side == FieldScope::left ? "the left field" : side == FieldScope::right ? "the right field" : "";
}

std::string of_side(FieldScope side) {
  return side == FieldScope::all ? "" : fmt::format(" of {}", name_of(side));
}

void for_side(FieldScope side, const std::function<void()>& work) {
  try {
    work();
  } catch (const parallel::SharedError& error) {
    if (side == FieldScope::all || error.kind() != ErrorKind::input) throw;
    throw parallel::SharedError(input_error("{}: {}{}", name_of(side), error.draft(), advice_on(error)));
  }
}

}  // namespace eofkit::runtime
