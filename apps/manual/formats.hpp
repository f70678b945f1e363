// The interface as the text of each file that is installed.
#pragma once

#include <string>

#include "interface.hpp"

namespace eofkit::manual {

/// eofkit(1), which lists the commands.
[[nodiscard]] std::string program_man_page(const Interface& interface);
/// eofkit-COMMAND(1).
[[nodiscard]] std::string command_man_page(const Command& command);

[[nodiscard]] std::string bash_completion(const Interface& interface);
[[nodiscard]] std::string zsh_completion(const Interface& interface);
[[nodiscard]] std::string fish_completion(const Interface& interface);

}  // namespace eofkit::manual
