#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rdmabench {

/// The end of a message about a wrong name: `did you mean "qps"?`, with two or three names if they
/// fit equally well, or `choose from` all the valid names if none is near. It sees through letter
/// case, separators, plurals, typing errors, abbreviations, and a word too many or too few.
std::string spelling_hint(std::string_view wrong, std::span<const std::string> valid);

}  // namespace rdmabench
