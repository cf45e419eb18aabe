#pragma once

#include <vector>

#include "analysis/baseline_check.hpp"

namespace rdmabench {

/// Gives each figure of a run its verdict from all of the gate's tests, and brings its series up to
/// date. The figures must have been measured against their baselines, and added to their records.
void judge_figures(std::vector<FigureTest>& tests, RunNumber run);

}  // namespace rdmabench
