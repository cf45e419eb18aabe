#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/store.hpp"

/// `delete` and `prune`. Each first makes a plan, which changes nothing.
namespace rdmabench::workflow {

struct RemovalPlan {
  std::vector<HistoryEntry> runs;             ///< to remove
  std::map<std::string, GateOrigin> origins;  ///< by testbed
  std::vector<std::string> notes;             ///< for the user
};

/// The gate forgets deleted runs, as if they had never been made. Throws InputError if that would
/// end a failure that is open, unless `force` is set.
RemovalPlan plan_delete(Store& store, const std::vector<std::string>& names, bool force);

/// A run goes only if it meets every condition that is set.
struct PruneOptions {
  std::optional<std::string> before;  ///< it started earlier than this
  std::optional<std::size_t> keep;  ///< its testbed has this many newer runs, or sweeps of a fleet
};

/// The gate keeps what it has learnt from pruned runs, so no later verdict changes.
RemovalPlan plan_prune(Store& store, const PruneOptions& options);

/// Removes the runs, and shrinks the file. Returns why it could not be shrunk, or an empty string.
std::string carry_out(Store& store, const RemovalPlan& plan);

}  // namespace rdmabench::workflow
