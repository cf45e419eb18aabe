#pragma once

#include <vector>

#include "analysis/finding.hpp"
#include "scenario/scenario.hpp"

namespace rdmabench {

/// A finding for each `expect` rule and each cell that it covers. The rules come from the `given`
/// scenarios, and may then cover any cell. If none is given, they come from the run's own
/// scenarios, and each covers only its scenario's cells. Throws InputError.
std::vector<Finding> expectation_findings(const Run& run, const std::vector<Scenario>& given);

/// Where a `relative_to` rule covers a pair of the comparison, the rule's finding replaces the one
/// made with the threshold. A comparison of GPU with host memory also gains the rules' findings on
/// other metrics.
void apply_ratio_rules(Assessment& comparison, const std::vector<Scenario>& given);

}  // namespace rdmabench
