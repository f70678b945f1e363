// The part of the Jinja language that kerchunk references use.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "core/index.hpp"

namespace eofkit::io {

using TemplateValue = std::variant<Index, std::string>;
using TemplateNames = std::map<std::string, TemplateValue, std::less<>>;

/// Replaces each `{{ expression }}`. An expression has whole numbers, strings, names, brackets, the operators
/// `+ - * // % ~`, calls of templates as in `f(year=2000)`, and formats as in `'%03d' % i`,
/// `'%03d'|format(i)` or `'{:03d}'.format(i)`. Errors do not quote the text, which may be a signed URL.
[[nodiscard]] std::string render_template(std::string_view text, const TemplateNames& names);

}  // namespace eofkit::io
