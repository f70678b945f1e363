// The recipes follow NCAR's Climate Variability Diagnostics Package. docs/modes.md gives them.

#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "eofkit/eof.hpp"

namespace eofkit {

EofRequest index_request(std::string_view name) {
  struct Recipe {
    const char* name;
    const char* latitude;
    const char* longitude;
    const char* sign;
    const char* band;
  };
  constexpr std::array<Recipe, 4> recipes = {{{"nao", "20N:80N", "90W:40E", "70N,10W:-", ""},
                                              {"ao", "20N:90N", "", "85N,5E:-", ""},
                                              {"sam", "90S:20S", "", "85S,5E:-", ""},
                                              {"pdo", "20N:70N", "110E:100W", "37N,160W:-", "60S:70N"}}};
  const auto* recipe = std::ranges::find(recipes, lower(name), &Recipe::name);
  if (recipe == recipes.end())
    throw input_error("there is no index '{}'. Name nao, ao, sam or pdo before the inputs.", name);
  return {.input = {.latitude = recipe->latitude, .longitude = recipe->longitude},
          .preparation = {.anomaly = Anomaly::monthly, .remove_mean = recipe->band},

          .sign = recipe->sign,
          .index = recipe->name};
}

}  // namespace eofkit
