#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.hpp"

namespace rdmabench {

enum class LogUnit { kGbps, kMibps, kMpps, kMicroseconds };

/// The options of `import`. An empty member leaves that part of a run as the file has it.
struct ImportOptions {
  std::string label;
  std::string testbed;
  Cell axes;  ///< values for the axes that a file does not give
  Facts client;
  Facts server;
  Facts tags;

  // For perftest's logs alone.
  std::string started;
  std::optional<LogUnit> unit;    ///< of figures that are printed without one
  std::optional<double> cpu_mhz;  ///< turns the cycles of `-C` into time
  bool skip_damaged = false;

  /// Applies a `--set` whose key is not an axis. Returns false for an unknown key, and throws
  /// InputError for a bad value.
  bool set(std::string_view key, std::string_view value);
  static std::vector<std::string> keys();

  /// Adds the tags, and the facts that the run lacks.
  void fill_environment(Run& run) const;
};

}  // namespace rdmabench
