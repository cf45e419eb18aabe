#pragma once

#include <string>

#include "report/charts.hpp"

namespace rdmabench {

/// The bytes of a PNG file. Throws CannotRun, with the reason, if it cannot be drawn.
std::string render_png(const Chart& chart);

}  // namespace rdmabench
