#pragma once

#include <string_view>

namespace rdmabench {

constexpr std::string_view kVersion = RDMABENCH_VERSION;

}  // namespace rdmabench
