#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "core/box.hpp"

namespace eofkit::io {

/// A value in a JSON document that is not trusted. Copies share the document. Asking for a kind that the
/// value is not throws an input error that names the member.
class Json {
 public:
  enum class Kind : std::uint8_t { null, boolean, integer, real, text, list, object };

  Json() = default;
  /// Also takes the bare NaN, Infinity and -Infinity that Python writes, as if they were in quotes.
  [[nodiscard]] static Json parse(std::string_view text);

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
  /// Whether `number` applies.
  [[nodiscard]] bool is_number() const;
  /// The key of the member that this is, or that it lies in.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Null if the member is absent, or this is null.
  [[nodiscard]] Json operator[](std::string_view key) const;
  /// Null counts as empty in these two. Members are sorted by name.
  [[nodiscard]] std::vector<Json> members() const;
  [[nodiscard]] std::vector<Json> items() const;

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::string text_or(std::string_view if_null) const;
  /// "NaN", "Infinity" and "-Infinity" are numbers too.
  [[nodiscard]] double number() const;
  /// A whole number that is at least `least`, or a list of them.
  [[nodiscard]] Index integer(Index least) const;
  [[nodiscard]] Shape integers(Index least) const;
  /// As JSON.
  [[nodiscard]] std::string spelling() const;

  /// Throws the error for a value that is not what is `expected`.
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  Json(std::shared_ptr<const nlohmann::json> value, std::string_view name)
      : value_(std::move(value)), name_(name) {}

  std::shared_ptr<const nlohmann::json> value_;
  std::string name_;
};

}  // namespace eofkit::io
