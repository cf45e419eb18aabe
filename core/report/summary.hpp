#pragma once

#include <string>
#include <vector>

#include "analysis/sweep_summary.hpp"
#include "model/json.hpp"

/// What `summary` prints. docs/summary.md describes it.
namespace rdmabench {

/// The effects and the closing sentences, without the run's heading. `run` ends with this.
std::string summary_paragraphs(const SweepSummary& summary);

std::string summary_text(const SweepSummary& summary);
std::string summary_markdown(const SweepSummary& summary);
std::string summary_json(const SweepSummary& summary);

/// Each effect as a JSON object.
std::vector<std::string> effects_json(const SweepSummary& summary);

}  // namespace rdmabench
