// Which data a command reads, as values. `eofkit::Input` is the same as users write it.
#pragma once

#include "cf/encoding.hpp"
#include "cf/ranges.hpp"
#include "core/messages/phrase.hpp"
#include "core/url.hpp"
#include "eofkit/input.hpp"

namespace eofkit::spec {

/// A parsed value, which remembers how it was asked for.
template <class Value>
struct Given : Value {
  std::string text;
  std::string words;  ///< The option with that text, as a `phrase`, for messages.
};

/// `parse(text, option)` throws an input error that blames the option. An empty text gives nothing.
template <class Value>
[[nodiscard]] std::optional<Given<Value>> given(std::string_view option, const std::string& text,
                                                Value (*parse)(std::string_view, std::string_view)) {
  if (text.empty()) return std::nullopt;
  Value value = parse(text, option);
  std::string shown = text;
  if constexpr (std::is_same_v<Value, cf::VariableInFile>) {
    shown.replace(0, value.path.size(), admit(value.path));
    value.path = admit(value.path);
  }
  std::string words = phrase("<{} {}>", option, shown);
  return Given<Value>{std::move(value), std::move(shown), std::move(words)};
}

using Dates = std::optional<Given<cf::DateRange>>;
using Levels = std::optional<Given<cf::Interval>>;
using NamedVariable = std::optional<Given<cf::VariableInFile>>;

struct Input {
  std::vector<std::string> paths;
  std::vector<std::string> variables;
  std::string time_dimension;
  std::vector<std::string> sample_dimensions;
  Dates time;
  std::optional<Given<cf::TimeAxis>> time_axis;
  std::optional<Given<cf::Interval>> latitude;
  std::optional<Given<cf::Sector>> longitude;
  Levels level;
  std::vector<Given<cf::Slice>> slices;
  NamedVariable mask;
  std::vector<std::string> grids;
  std::string row_coordinates;
  cf::Masking masking;
  bool trusts_values = false;
  Overlap overlap = Overlap::error;
  TimeStamp time_stamp = TimeStamp::automatic;
  Io io = Io::independent;
  std::vector<std::string> io_hints;
  std::vector<std::pair<std::string, std::string>> grib_keys;  ///< Each with the value that it must have.
  std::vector<std::string> point_dimensions;
  std::string calendar;
  Accumulations accumulations = Accumulations::error;
};

struct Weighting {
  Weights kind = Weights::automatic;
  NamedVariable variable;  ///< Just for `Weights::variable`.
};

/// Each throws an input error for what is wrong whatever the data.
[[nodiscard]] Input parse(const eofkit::Input& input);
[[nodiscard]] Weighting parse(Weights kind, const std::string& variable);

/// Empty for none.
[[nodiscard]] inline std::string file_of(const NamedVariable& named) { return named ? named->path : ""; }

}  // namespace eofkit::spec
