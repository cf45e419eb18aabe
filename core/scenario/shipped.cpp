#include "scenario/shipped.hpp"

#include <array>

#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::array kShippedNames{
#include "scenario_names.inc"
};
constexpr std::array kShippedTexts{
#include "scenarios.inc"
};
static_assert(kShippedNames.size() == kShippedTexts.size());

}  // namespace

std::vector<std::string> shipped_scenario_names() {
  return {kShippedNames.begin(), kShippedNames.end()};
}

std::optional<Scenario> shipped_scenario(std::string_view name) {
  for (std::size_t i = 0; i < kShippedNames.size(); ++i) {
    if (same_name(kShippedNames[i], name))
      return parse_scenario(kShippedTexts[i], kShippedNames[i]);
  }
  return std::nullopt;
}

}  // namespace rdmabench
