#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"
#include "model/selector.hpp"
#include "store/store.hpp"

namespace rdmabench::workflow {

struct HistoryOptions {
  std::optional<std::string> testbed;  ///< none for every testbed
  std::size_t last_runs = SIZE_MAX;    ///< of each testbed
  std::vector<Selector> where;         ///< only cells that match them all
};

/// A history for each testbed, with its change points found.
struct Histories {
  std::vector<History> testbeds;
  /// The database's cells by id, which the histories point to.
  std::unique_ptr<const std::map<std::int64_t, Cell>> configurations;
};

/// Throws InputError if no run is on the testbed.
void require_testbed(HistoryReader& reader, const std::string& testbed);

/// Throws InputError if the testbed has no run, or `where` matches nothing.
Histories load_histories(Store& store, const HistoryOptions& options);

/// For each of these runs, in order: the last runs of its testbed, ending with that run.
Histories load_histories_ending_at(Store& store, const std::vector<const Run*>& runs,
                                   std::size_t last_runs);

}  // namespace rdmabench::workflow
