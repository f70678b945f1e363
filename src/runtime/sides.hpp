// The two fields of a command that takes --with.
#pragma once

#include <functional>
#include <string_view>

#include "eofkit/option.hpp"

namespace eofkit::runtime {

/// "the left field" or "the right field", and nothing for the only one.
[[nodiscard]] std::string_view name_of(FieldScope side);
/// The same after " of ".
[[nodiscard]] std::string of_side(FieldScope side);

/// Runs `work`, which is collective. An input error from it then says which field it is about.
void for_side(FieldScope side, const std::function<void()>& work);

}  // namespace eofkit::runtime
