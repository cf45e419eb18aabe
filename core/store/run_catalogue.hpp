#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "store/sqlite.hpp"

namespace rdmabench {

/// A run must meet every condition that is set. The times are in the stored form.
struct RunFilter {
  std::optional<std::string> testbed;  ///< empty for the runs that have none
  Facts tags;
  std::optional<std::string> since;   ///< it started at this time or later
  std::optional<std::string> before;  ///< it started earlier than this
};

/// Finds stored runs, without reading their cells. Where it picks the newest of some runs, it takes
/// one that is dated in the future (see model/future_date.hpp) only if they all are.
class RunCatalogue {
 public:
  explicit RunCatalogue(Database& database) : database_(database) {}

  /// The id of the run that the user names: by id, by label (the newest run with it), or as
  /// `latest`. `id:N` and `label:TEXT` resolve an ambiguity. Throws InputError.
  std::int64_t find(const std::string& reference);
  /// `find` for each, without repeats. With no references, it gives the latest run.
  std::vector<std::int64_t> find_all(const std::vector<std::string>& references);
  /// Oldest first.
  std::vector<std::int64_t> run_ids(const RunFilter& filter = {});
  std::vector<RunListing> list(const RunFilter& filter = {});
  /// The runs that have all these tags, oldest first.
  std::vector<std::int64_t> runs_with_tags(const Facts& tags);
  /// In the order of the testbeds' names. Runs without a testbed share the empty one.
  std::vector<std::int64_t> newest_of_each_testbed();
  /// The runs that start more than a day from now, oldest first.
  std::vector<std::int64_t> future_dated();

  /// The id of the fleet sweep whose pair is the newest, if there is any sweep.
  std::optional<std::string> latest_fleet_sweep();
  /// The runs that are pairs of this sweep, oldest first.
  std::vector<std::int64_t> pairs_of_fleet_sweep(const std::string& sweep_id);

 private:
  /// These take an SQL condition on `runs`.
  std::optional<std::int64_t> newest_where(const std::string& condition,
                                           std::vector<SqlValue> parameters = {});
  std::vector<std::int64_t> ids_where(const std::string& condition,
                                      const std::vector<SqlValue>& parameters);

  Database& database_;
};

}  // namespace rdmabench
