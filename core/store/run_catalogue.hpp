#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "store/sqlite.hpp"

namespace rdmabench {

/// Finds stored runs, without reading their cells.
class RunCatalogue {
 public:
  explicit RunCatalogue(Database& database) : database_(database) {}

  /// The id of the run that the user names: by id, by label (the newest run with it), or as
  /// `latest`. `id:N` and `label:TEXT` resolve an ambiguity. Throws InputError.
  std::int64_t find(const std::string& reference);
  /// `find` for each, without repeats. With no references, it gives the latest run.
  std::vector<std::int64_t> find_all(const std::vector<std::string>& references);
  /// Oldest first.
  std::vector<std::int64_t> run_ids();
  std::vector<RunListing> list();
  /// The runs that have all these tags, oldest first.
  std::vector<std::int64_t> runs_with_tags(const Facts& tags);
  /// In the order of the testbeds' names. Runs without a testbed share the empty one.
  std::vector<std::int64_t> newest_of_each_testbed();

 private:
  Database& database_;
};

}  // namespace rdmabench
