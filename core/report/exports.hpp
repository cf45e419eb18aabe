#pragma once

#include <string>
#include <vector>

#include "model/ceilings.hpp"
#include "model/result.hpp"

/// Runs and plans as JSON and CSV. docs/database.md lists the fields.
namespace rdmabench {

/// One JSON object for each cell, without line ends. With `starts_run`, the first has the
/// scenarios.
std::vector<std::string> export_rows(const Run& run, bool starts_run = true);

/// The scalar fields of the same rows as CSV, and then the ends' firmware and driver, the tags and
/// the share of the ceiling. Each line ends with a newline.
std::string csv_header();
std::string csv_rows(const Run& run, const RunCeilings& ceilings);

std::string plan_json(const Run& run, Nanoseconds expected);
std::string runs_json(const std::vector<RunListing>& listings);

}  // namespace rdmabench
