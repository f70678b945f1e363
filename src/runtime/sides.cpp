#include "runtime/sides.hpp"

#include "parallel/communicator.hpp"
#include "spec/coupled_options.hpp"

namespace eofkit::runtime {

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
    const std::vector<std::string> options = error.options();
    const auto own = std::ranges::find_if(options, spec::is_for_one_field);
    throw parallel::SharedError(
        input_error("{}: {}{}", name_of(side), error.draft(),
                    own == options.end() ? "" : phrase(" Each field has its own <{}>.", *own)));
  }
}

}  // namespace eofkit::runtime
