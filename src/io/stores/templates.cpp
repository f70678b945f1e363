#include "io/stores/templates.hpp"

#include <cctype>

#include "core/text.hpp"
#include "io/limits.hpp"

namespace eofkit::io {
namespace {

/// Signed URLs are a few thousand bytes.
constexpr Index longest_rendering = 64 * kibibyte;

Error unknown_expression() {
  return input_error(
      "a template has an expression that eofkit does not read. Write the references again without "
      "templates.");
}

std::string as_text(const TemplateValue& value) {
  return value.index() == 0 ? std::to_string(std::get<Index>(value)) : std::get<std::string>(value);
}

Index as_integer(const TemplateValue& value) {
  if (value.index() != 0) throw unknown_expression();
  return std::get<Index>(value);
}

/// Fills in the one field of "%03d" or "{:03d}" that starts with `opening`.
std::string formatted(const std::string& format, char opening, const TemplateValue& value) {
  const std::size_t begin = format.find(opening);
  const std::size_t end = format.find_first_of(opening == '%' ? "dis" : "}", begin);
  if (end == std::string::npos) throw unknown_expression();
  std::string_view width = std::string_view(format).substr(begin + 1, end - begin - 1);
  if (opening == '{') width.remove_prefix(std::min(width.find(':'), width.size() - 1) + 1);
  if (width.ends_with('d')) width.remove_suffix(1);
  const std::optional<Index> digits = width.empty() ? 1 : parse_integer(width);
  if (!digits || *digits < 1 || *digits > 100) throw unknown_expression();
  const std::string field = width.starts_with('0') ? fmt::format("{:0{}}", as_integer(value), *digits)
                                                   : fmt::format("{:>{}}", as_text(value), *digits);
  return format.substr(0, begin) + field + format.substr(end + 1);
}

/// As in Python, a quotient is rounded down.
TemplateValue apply_operator(std::string_view sign, const TemplateValue& left, const TemplateValue& right) {
  if (sign == "~" || (sign == "+" && left.index() == 1 && right.index() == 1))
    return as_text(left) + as_text(right);
  if (sign == "%" && left.index() == 1) return formatted(as_text(left), '%', right);
  const Index a = as_integer(left);
  const Index b = as_integer(right);
  Index result = 0;
  const bool fails = sign == "+"   ? __builtin_add_overflow(a, b, &result)
                     : sign == "-" ? __builtin_sub_overflow(a, b, &result)
                     : sign == "*" ? __builtin_mul_overflow(a, b, &result)
                                   : b <= 0;
  if (fails) throw input_error("a template overflows, or divides by a number below 1. Correct it.");
  if (sign != "//" && sign != "%") return result;
  const bool borrows = a % b < 0;
  return sign == "%" ? a % b + (borrows ? b : 0) : a / b - (borrows ? 1 : 0);
}

/// A recursive descent, which takes each expression from the front of the text.
class Renderer {
 public:
  Renderer(std::string_view text, const TemplateNames& names, Index depth)
      : rest_(text), names_(names), depth_(depth) {}

  std::string render() {
    if (rest_.find("{%") != std::string_view::npos) throw unknown_expression();
    std::string result;
    for (auto open = rest_.find("{{"); open != std::string_view::npos; open = rest_.find("{{")) {
      result += rest_.substr(0, open);
      rest_.remove_prefix(open + 2);
      result += as_text(sum());
      need("}}");
      check_size(real(std::ssize(result)), longest_rendering, "a template's result");
    }
    return result += rest_;
  }

 private:
  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const bool is_next = rest_.starts_with(token);
    if (is_next) rest_.remove_prefix(token.size());
    return is_next;
  }

  void need(std::string_view token) {
    if (!take(token)) throw unknown_expression();
  }

  std::string_view word() {
    take("");
    const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::size_t size = std::ranges::find_if_not(rest_, is_letter) - rest_.begin();
    if (size == 0) throw unknown_expression();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  TemplateValue chain(std::initializer_list<std::string_view> signs, TemplateValue (Renderer::*operand)()) {
    for (TemplateValue value = (this->*operand)();;) {
      const auto* sign = std::ranges::find_if(signs, [&](std::string_view one) { return take(one); });
      if (sign == signs.end()) return value;
      value = apply_operator(*sign, value, (this->*operand)());
      if (const auto* text = std::get_if<std::string>(&value))
        check_size(real(std::ssize(*text)), longest_rendering, "a template's result");
    }
  }

  TemplateValue sum() { return chain({"+", "-"}, &Renderer::concatenation); }
  TemplateValue concatenation() { return chain({"~"}, &Renderer::product); }
  TemplateValue product() { return chain({"*", "//", "%"}, &Renderer::filtered); }

  TemplateValue filtered() {
    check_count(++depth_, deepest_nesting, "nested expression");
    TemplateValue value = take("-") ? apply_operator("-", Index{0}, filtered()) : atom();
    for (bool is_method = false; (is_method = take(".")) || take("|");) {
      const std::string_view name = word();
      if (name == "format") {
        need("(");
        value = formatted(as_text(value), is_method ? '{' : '%', sum());
        need(")");
      } else if (name == "string") {
        value = as_text(value);
      } else if (const auto number = parse_integer(as_text(value)); name == "int" && number) {
        value = *number;
      } else {
        throw unknown_expression();
      }
    }
    --depth_;
    return value;
  }

  TemplateValue atom() {
    if (take("(")) {
      TemplateValue value = sum();
      need(")");
      return value;
    }
    for (const std::string_view quote : {"'", "\""}) {
      if (!take(quote)) continue;
      std::string text(rest_.substr(0, rest_.find(quote)));
      rest_.remove_prefix(text.size());
      need(quote);
      return text;
    }
    const std::string_view name = word();
    if (const auto number = parse_integer(name)) return *number;
    const auto known = names_.find(name);
    if (known == names_.end())
      throw input_error("the template '{}' is not defined. Add it to \"templates\".", name);
    return take("(") ? call(as_text(known->second)) : known->second;
  }

  /// A template that is called sees only its arguments.
  TemplateValue call(const std::string& text) {
    TemplateNames arguments;
    while (!take(")")) {
      const std::string name(word());
      need("=");
      arguments[name] = sum();
      take(",");
    }
    check_count(++calls_, 8, "call in a template");
    return Renderer(text, arguments, depth_ + deepest_nesting / 4).render();
  }

  std::string_view rest_;
  const TemplateNames& names_;
  Index depth_;
  Index calls_ = 0;
};

}  // namespace

std::string render_template(std::string_view text, const TemplateNames& names) {
  return Renderer(text, names, 0).render();
}

}  // namespace eofkit::io
