// eofkit_write_manual FOLDER: writes the man pages and shell completions there.
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "formats.hpp"

namespace eofkit::manual {
namespace {

void write(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path);
  if (!(file << text << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

void write_manual(const std::filesystem::path& folder) {
  const Interface interface = describe_interface();
  write(folder / "man1/eofkit.1", program_man_page(interface));
  for (const Command& command : interface.commands)
    write(folder / ("man1/eofkit-" + command.name + ".1"), command_man_page(command));
  write(folder / "eofkit.bash", bash_completion(interface));
  write(folder / "eofkit.zsh", zsh_completion(interface));
  write(folder / "eofkit.fish", fish_completion(interface));
}

}  // namespace
}  // namespace eofkit::manual

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("name one folder");
    eofkit::manual::write_manual(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "eofkit_write_manual: " << error.what() << '\n';
    return 1;
  }
}
