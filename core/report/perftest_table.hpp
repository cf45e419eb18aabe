#pragma once

#include <string>

#include "model/result.hpp"

/// Results in the shapes that perftest prints, for the programs that scrape them.
namespace rdmabench {

struct PerftestStyle {
  End end = End::kClient;
  bool gigabits = false;  ///< else MiB/s
  bool timed = false;     ///< as with -D: no peak bandwidth, and fewer latency columns
};

/// The banner and the table's header, for a cell that is ok.
std::string perftest_heading(const Run& run, const CellResult& result, const PerftestStyle& style);
std::string perftest_row(const CellResult& result, const PerftestStyle& style);
/// The line of dashes above and below the table.
std::string perftest_rule();

/// What `--output=` prints: the main figure, or the message rate.
std::string perftest_figure(const CellResult& result, const PerftestStyle& style, bool rate);

/// What `--out_json` writes.
std::string perftest_json(const Run& run, const CellResult& result, const PerftestStyle& style);

}  // namespace rdmabench
