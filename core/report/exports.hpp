#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

/// Runs and plans as JSON and CSV. docs/database.md lists the fields.
namespace rdmabench {

/// One JSON object for each cell, without line ends. With `starts_run`, the first has the
/// scenarios.
std::vector<std::string> export_rows(const Run& run, bool starts_run = true);

/// The scalar fields of the same rows as CSV. Each line ends with a newline.
std::string csv_header();
std::string csv_rows(const Run& run);

std::string plan_json(const Run& run, Nanoseconds expected);
std::string runs_json(const std::vector<RunListing>& listings);

}  // namespace rdmabench
