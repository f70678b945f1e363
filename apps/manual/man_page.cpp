#include <regex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "eofkit/run.hpp"
#include "formats.hpp"
#include "text.hpp"

namespace eofkit::manual {
namespace {

/// Text that roff prints as it is, so that a command can be copied from the page. `Code` becomes bold.
std::string roff(std::string text) {
  text = replaced(text, "\\", R"(\e)");
  text = replaced(text, "-", R"(\-)");
  text = replaced(text, "'", R"(\(aq)");
  text = std::regex_replace(text, std::regex("`([^`]*)`"), R"(\fB$1\fR)");
  return std::regex_replace(text, std::regex(R"((^|\n)\.)"), R"($1\&.)");
}

std::string bold(const std::string& text) { return R"(\fB)" + roff(text) + R"(\fR)"; }
std::string italic(const std::string& text) { return R"(\fI)" + roff(text) + R"(\fR)"; }
std::string entry(const std::string& tag, const std::string& text) {
  return fmt::format(".TP\n{}\n{}\n", tag, text);
}

/// The footer of a command's help, sorted into the sections of a page.
struct Footer {
  std::string description;
  std::string exit_status;
  std::string examples;
};

Footer sorted_footer(const std::string& text) {
  constexpr std::string_view examples = "Examples:\n";
  constexpr std::string_view exit_status = "Exit status: ";
  const std::regex blank_line("\n\n");
  Footer footer;
  for (std::sregex_token_iterator it(text.begin(), text.end(), blank_line, -1), end; it != end; ++it) {
    const std::string paragraph = roff(*it);
    if (paragraph.starts_with(examples)) {
      const std::string unindented = replaced(paragraph, "\n  ", "\n");
      footer.examples += fmt::format(".SH EXAMPLES\n.EX\n{}\n.EE\n", unindented.substr(examples.size()));
    } else if (paragraph.starts_with(exit_status)) {
      footer.exit_status += fmt::format(".SH EXIT STATUS\n{}\n", paragraph.substr(exit_status.size()));
    } else {
      footer.description += fmt::format(".PP\n{}\n", paragraph);
    }
  }
  return footer;
}

std::string options_section(const Command& command) {
  std::string text = ".SH OPTIONS\n";
  std::string group = command.options.front().group;
  for (const Option& option : command.options) {
    if (option.group != group) text += ".SS " + roff(group = option.group) + "\n";
    std::string tag = bold(fmt::format("{}", fmt::join(option.names, ", ")));
    if (!option.value.form.empty()) tag += " " + italic(option.value.form);
    std::string help = roff(option.help) + ".";
    if (!option.default_value.empty()) help += "\nThe default is " + bold(option.default_value) + ".";
    text += entry(tag, help);
  }
  return text;
}

/// The parts in which pages differ, as roff.
struct Page {
  std::string name;
  std::string summary;
  std::string synopsis;
  std::string entries;  ///< What follows the description.
  std::string see_also;
};

std::string man_page(const Command& command, const Page& page) {
  const Footer footer = sorted_footer(command.footer);
  const std::string sentence = command.summary + (command.summary.ends_with('.') ? "" : ".");
  return fmt::format(R"(.TH {0} 1 "" "eofkit {1}" "User Commands"
.nr HY 0
.nh
.ad l
.SH NAME
{0} \- {2}
.SH SYNOPSIS
{3}
.SH DESCRIPTION
{4}
{5}{6}{7}{8}{9}.SH SEE ALSO
{10}
)",
                     page.name, version(), page.summary, page.synopsis, roff(sentence), footer.description,
                     page.entries, options_section(command), footer.exit_status, footer.examples,
                     page.see_also);
}

}  // namespace

std::string program_man_page(const Interface& interface) {
  Page page{.name = "eofkit",
            .summary = "exact EOFs of large climate fields",
            .synopsis = bold("eofkit") + " " + italic("COMMAND") + " [" + italic("ARGUMENT") + "...]",
            .entries = ".SH COMMANDS\n"};
  for (const Command& command : interface.commands) {
    page.entries += entry(bold(command.name), roff(command.summary) + ".");
    page.see_also += bold("eofkit-" + command.name) + "(1),\n";
  }
  page.see_also += bold("mpirun") + "(1)\n.PP\nThe full manual starts at " +
                   italic("share/doc/eofkit/README.md") + ", under the installation's prefix.";
  return man_page(interface.program, page);
}

std::string command_man_page(const Command& command) {
  Page page{.name = roff("eofkit-" + command.name),
            .summary = roff(command.summary),
            .synopsis = bold("eofkit " + command.name),
            .see_also = bold("eofkit") + "(1)"};
  for (const Operand& operand : command.operands) {
    const std::string tag = italic(operand.value.form) + (operand.repeatable ? "..." : "");
    page.synopsis += " " + tag;
    page.entries += entry(tag, roff(operand.help) + ".");
  }
  page.synopsis += " [" + italic("OPTION") + "...]";
  return man_page(command, page);
}

}  // namespace eofkit::manual
