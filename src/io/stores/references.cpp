#include "io/stores/references.hpp"

#include <filesystem>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/bytes/names.hpp"
#include "io/codecs/base64.hpp"
#include "io/limits.hpp"
#include "io/stores/json_members.hpp"
#include "io/stores/templates.hpp"

namespace eofkit::io {
namespace {

using Member = nlohmann::json;

/// It quotes no value, which may be a signed URL.
void check_member(bool is_sound, std::string_view key, const char* expected) {
  if (!is_sound) {
    throw input_error(
        "these are not kerchunk references: '{}' is not {}. Check the name, or write them again.",
        key.substr(0, 60), expected);
  }
}

Index whole_number(const Member& value, std::string_view key, Index least = 0) {
  constexpr Index most = Index{1} << 60;
  check_member(
      value.is_number_integer() && value.get<double>() >= real(least) && value.get<double>() < real(most),
      key, "given in whole numbers that are possible");
  return value.get<Index>();
}

/// The name of what `target` means in the reference file `home`.
std::string resolve_target(std::string target, const std::string& home) {
  const std::size_t colon = target.find_first_of(":/");
  const bool has_scheme = colon != std::string::npos &&
                          (target.compare(colon, 2, ":/") == 0 || target.compare(colon, 2, "::") == 0);
  const std::string scheme = has_scheme ? lower(target.substr(0, colon)) : "";
  if (has_scheme) target.replace(0, colon, scheme == "gcs" ? "gs" : scheme == "s3a" ? "s3" : scheme);
  if (is_url(target)) return admit(target);

  const std::string shown = target.substr(0, target.find('?'));
  const bool is_file_url = scheme == "file" || scheme == "local";
  if (has_scheme && !is_file_url)
    throw input_error("it refers to {}, and eofkit reads only files, s3, gs, http and https.", shown);
  if (is_file_url) target.erase(0, colon + (target.compare(colon, 3, "://") == 0 ? 3 : 1));
  check_member(!target.empty() && target.find('\0') == std::string::npos, "a target", "the name of a file");
  if (!is_url(home)) return std::filesystem::path(home).parent_path() / target;

  if (is_file_url || target.starts_with('/') || target.starts_with('~')) {
    throw input_error(
        "it refers to the local file {}, which references from a server may not. If you trust them, download "
        "them first.",
        shown);
  }
  const std::size_t root =
      std::min(home.find('/', home.find("//") + 2), home.size());  // Of a host or a bucket.
  const std::filesystem::path folder = std::filesystem::path(home.substr(root)).parent_path();
  return admit_beside(
      home.substr(0, root) + ("/" / folder / shown).lexically_normal().string() + target.substr(shown.size()),
      home);
}

class ReferenceReader {
 public:
  explicit ReferenceReader(Index most_generated) : most_generated_(most_generated) {}

  References read(const ByteSource& file) && {
    for_each_member(file, "refs", [&](const std::string& key, Member& value, bool is_inner) {
      if (is_inner || !take_setting(key, value)) add(key, value);
    });
    for (std::string& target : result_.targets) {
      if (has_version_) target = render_template(target, templates_);
    }
    numbers_.clear();
    for (const Member& generator : generators_) generate(generator);
    for (std::string& target : result_.targets) target = resolve_target(std::move(target), file.name());
    return std::move(result_);
  }

 private:
  bool take_setting(const std::string& key, Member& value) {
    if (key == "eofkit_catalog")
      throw input_error(
          "this catalog's members have been reordered. Delete it, and write it again with `eofkit catalog`.");
    if (key == "version") {
      if (value != 0 && value != 1)
        throw input_error("these are not kerchunk references of version 0 or 1. Check the name.");
      has_version_ = true;
    } else if (key == "templates") {
      check_member(value.is_object(), key, "an object");
      for (const auto& entry : value.items()) templates_[entry.key()] = template_value(entry.value(), key);
    } else if (key == "gen") {
      check_member(value.is_array(), key, "a list");
      generators_ = std::move(value);
    } else {
      return false;
    }
    return true;
  }

  static TemplateValue template_value(const Member& value, std::string_view key) {
    if (value.is_string()) return value.get<std::string>();
    return whole_number(value, key, -(Index{1} << 60));
  }

  void add(const std::string& key, const Member& value) {
    if (value.is_object()) return hold(key, value.dump());
    if (value.is_string()) {
      constexpr std::string_view mark = "base64:";
      const std::string_view text = value.get_ref<const std::string&>();
      if (!text.starts_with(mark)) return hold(key, text);
      const std::optional<std::string> bytes = from_base64(text.substr(mark.size()));
      check_member(bytes.has_value(), key, "valid base64");
      return hold(key, bytes.value_or(""));
    }
    check_member(value.is_array() && (value.size() == 1 || value.size() == 3) && value[0].is_string(), key,
                 "a value, [target] or [target, offset, size]");
    const auto& target = value[0].get_ref<const std::string&>();
    if (value.size() == 1) return refer(key, target, std::nullopt);
    const Index offset = whole_number(value[1], key);
    refer(key, target, Range{offset, offset + whole_number(value[2], key)});
  }

  void hold(const std::string& key, std::string_view text) {
    const Index begin = std::ssize(result_.held);
    result_.entries.push_back({key, Reference::Kind::held, 0, {begin, begin + std::ssize(text)}});
    result_.held += text;
  }

  void refer(const std::string& key, const std::string& target, std::optional<Range> part) {
    const auto [known, is_new] = numbers_.try_emplace(target, narrow<std::uint32_t>(result_.targets.size()));
    if (is_new) result_.targets.push_back(target);
    const auto kind = part ? Reference::Kind::part : Reference::Kind::whole;
    result_.entries.push_back({key, kind, known->second, part.value_or(Range())});
  }

  /// A list, or a range as Python's.
  [[nodiscard]] std::vector<TemplateValue> values_along(const Member& dimension,
                                                        const std::string& name) const {
    std::vector<TemplateValue> values;
    if (dimension.is_array()) {
      for (const Member& value : dimension) values.push_back(template_value(value, name));
      return values;
    }
    check_member(dimension.is_object() && dimension.contains("stop"), name, "a list or a range");
    const auto bound = [&](const char* key, Index usual) {
      return whole_number(dimension.value(key, Member(usual)), name, -(Index{1} << 60));
    };
    const Index start = bound("start", 0);
    const Index step = bound("step", 1);
    check_member(step != 0, name, "a range with a step");
    const Index count = ceil_div((bound("stop", 0) - start) * (step < 0 ? -1 : 1), std::abs(step));
    check_count(count, most_generated_, "generated reference");
    for (Index i = 0; i < count; ++i) values.emplace_back(start + i * step);
    return values;
  }

  void generate(const Member& generator) {
    const auto has = [&](const char* key) { return generator.contains(key); };
    check_member(has("key") && has("url") && has("dimensions") && has("offset") == has("length") &&
                     generator["dimensions"].is_object(),
                 "gen", "a list of key, url and dimensions, with offset and length or neither");
    TemplateNames names = templates_;
    std::vector<std::pair<TemplateValue*, std::vector<TemplateValue>>> dimensions;
    Index count = 1;
    for (const auto& entry : generator["dimensions"].items()) {
      dimensions.emplace_back(&names[entry.key()], values_along(entry.value(), entry.key()));
      count *= std::ssize(dimensions.back().second);
      if (count == 0) return;
      check_count(generated_ + count, most_generated_, "generated reference");
    }
    generated_ += count;

    const auto text_of = [&](const char* key) {
      const Member& text = generator[key];
      return text.is_string() ? render_template(text.get_ref<const std::string&>(), names) : text.dump();
    };
    const auto number_of = [&](const char* key) {
      return has(key) ? whole_number(parse_integer(trim(text_of(key))).value_or(-1), key) : 0;
    };
    for (Index i = 0; i < count; ++i) {
      Index rest = i;
      for (auto& [value, values] : dimensions) {
        *value = values[rest % std::ssize(values)];
        rest /= std::ssize(values);
      }
      const Index offset = number_of("offset");
      const Range part = {offset, offset + number_of("length")};
      refer(text_of("key"), text_of("url"), has("offset") ? std::optional(part) : std::nullopt);
    }
  }

  Index most_generated_;
  References result_;
  std::unordered_map<std::string, std::uint32_t> numbers_;  ///< Of the targets, as they are written.
  bool has_version_ = false;
  TemplateNames templates_;
  Member generators_;
  Index generated_ = 0;
};

}  // namespace

References read_references(const ByteSource& file, Index most_generated) {
  return ReferenceReader(most_generated).read(file);
}

std::vector<std::string> files_referenced_by(const std::string& name) {
  if (!lower(name).ends_with(".json")) return {};
  try {
    return read_references(*open_bytes(name)).targets;
  } catch (const Error&) {
    return {};  // Opening the input meets it again.
  }
}

}  // namespace eofkit::io
