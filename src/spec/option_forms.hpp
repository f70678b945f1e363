// Values of options that have a form of their own. Each stands in for `Text`.
#pragma once

#include <array>

#include "eofkit/svd.hpp"
#include "eofkit/synth.hpp"
#include "spec/option_table.hpp"

namespace eofkit::spec {

struct ModeCount {
  static Index parse(std::string_view text) {
    const auto count = text == "all" ? all_modes : parse_integer(text);
    if (!count || *count < 1) throw input_error("a whole number from 1 up, or all");
    return *count;
  }
  static std::string format(Index count) { return count == all_modes ? "all" : std::to_string(count); }
};

struct FilterWidth : Text<Index> {
  static Index parse(std::string_view text) {
    const auto steps = parse_integer(text);
    if (!steps || *steps < 2) throw input_error("a whole number of steps from 2 up");
    return *steps;
  }
};

struct MemorySize {
  static Index parse(std::string_view text) {
    const auto bytes = parse_byte_size(text);
    if (!bytes) throw input_error("a size such as 512M or 4GiB");
    return *bytes;
  }
  static std::string format(Index bytes) {
    return bytes > 0 && bytes % mebibyte == 0 ? fmt::format("{}MiB", bytes / mebibyte)
                                              : std::to_string(bytes);
  }
};

/// "time=120,lat=90". Axes that are not named keep the value in `defaults`.
template <SynthSizes SynthRequest::*defaults>
struct NamedSizes {
  static constexpr std::array<std::pair<std::string_view, Index SynthSizes::*>, 4> axes = {
      {{"time", &SynthSizes::time},
       {"depth", &SynthSizes::depth},
       {"lat", &SynthSizes::lat},
       {"lon", &SynthSizes::lon}}};

  static SynthSizes parse(std::string_view text) {
    SynthSizes sizes = SynthRequest().*defaults;
    for (const std::string& item : split(text, ",")) {
      const std::vector<std::string> sides = split(item, "=");
      const auto* axis = std::ranges::find_if(
          axes, [&](const auto& entry) { return sides.size() == 2 && entry.first == sides[0]; });
      const auto size = axis == axes.end() ? std::nullopt : parse_integer(sides[1]);
      if (!size) throw input_error("sizes such as time=120,depth=10,lat=90,lon=180");
      sizes.*(axis->second) = *size;
    }
    return sizes;
  }

  static std::string format(const SynthSizes& sizes) {
    std::vector<std::string> items;
    for (const auto& [name, size] : axes) {
      if (sizes.*size != 0) items.push_back(fmt::format("{}={}", name, sizes.*size));
    }
    return join(items, ",");
  }
};

struct IoHint : Text<std::string> {
  static std::string parse(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals >= std::min<std::size_t>(text.size() - 1, MPI_MAX_INFO_KEY) ||
        text.size() - equals >= MPI_MAX_INFO_VAL)
      throw input_error("KEY=VALUE, such as cb_nodes=16");
    // MPI-IO crashes on others, or reads nothing and reports no error.
    const std::string_view key = text.substr(0, equals);
    const Index value = parse_integer(text.substr(equals + 1)).value_or(0);
    if (key == "cb_nodes" && (value < 1 || value > mebibyte)) throw input_error("cb_nodes from 1 to 1048576");
    if (key.ends_with("_buffer_size") && (value < 4 * kibibyte || value > 1024 * mebibyte))
      throw input_error("{} in bytes, from 4096 to 1073741824", key);
    return std::string(text);
  }
};

}  // namespace eofkit::spec
