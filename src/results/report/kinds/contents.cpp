#include "results/report/contents.hpp"

#include "core/text.hpp"

namespace eofkit::html {

Contents open_contents(const parallel::Communicator& comm, const std::string& path) {
  const Attributes attributes =
      comm.from_root([&] { return about(path, [&] { return dataset::View(path).schema().attributes; }); });
  const auto has = [&](const char* version) { return attributes.find(version) != nullptr; };
  Contents contents = has("eofkit_regression_version")          ? contents_of_regression(comm, path)
                      : has(results::coupled_version_attribute) ? contents_of_coupled_modes(comm, path)
                                                                : contents_of_modes(comm, path);
  contents.path = path;
  return contents;
}

MappedField mapped_field(const results::SavedModes& saved, const results::SavedVariable& variable,
                         std::vector<Stack> stacks) {
  for (Stack& stack : stacks) {
    stack.variable += variable.suffix;
    if (!stack.subtracted.empty()) stack.subtracted += variable.suffix;
  }
  return {base_name(variable.name), saved.terms().has_scale ? "standard deviations" : variable.units,
          variable.patterns, std::move(stacks), "variance_by_level" + variable.suffix};
}

}  // namespace eofkit::html
