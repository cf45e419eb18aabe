#pragma once

#include <map>
#include <vector>

#include "import/perftest/place_labels.hpp"
#include "import/perftest/test_matcher.hpp"

namespace rdmabench {

/// Builds one run from the tests in perftest's logs. Tests with the same settings become
/// repetitions of one cell, unless they ran on different NICs, hosts or GPUs.
class PerftestRunBuilder {
 public:
  /// Keeps references to both, and adds notes to `logs`. Throws InputError.
  PerftestRunBuilder(PerftestLogs& logs, const ImportOptions& options);

  /// The tests that the run is built from.
  TestMatcher& matcher() { return matcher_; }
  [[nodiscard]] std::vector<std::uint64_t> fingerprints() const { return matcher_.fingerprints(); }
  [[nodiscard]] const ImportOptions& options() const { return options_; }
  PerftestLogs& logs() { return logs_; }

  /// The run, with figures but without samples. `known` has the stored tests and labels that the
  /// new ones must be told from.
  Run build(const std::string& now, PlaceLabels known = {});
  /// Gives `sink` the samples of the cell at this position in the built run.
  void samples(std::size_t position, const SampleSink& sink) const;

 private:
  /// Rows of one test that belong to one cell.
  struct RowRange {
    const LogRow* first;
    std::uint32_t count;
  };

  [[nodiscard]] Cell cell_of(const MatchedTest& entry);
  std::map<Place, Place> choose_labels(PlaceLabels labels);
  /// `test` is the one of the entry's two logs that has the figures.
  std::size_t position_of(Run& run, const Cell& cell, const MatchedTest& entry,
                          const LoggedTest& test);
  void add_rows(Run& run, const MatchedTest& entry, const Cell& asked);
  void add_failure(Run& run, const MatchedTest& entry, const Cell& asked);
  void note_once(const LoggedTest& test, const std::string& text);

  PerftestLogs& logs_;
  const ImportOptions& options_;
  TestMatcher matcher_;
  std::map<Cell, std::size_t> positions_;
  std::vector<std::vector<RowRange>> row_ranges_;
  std::vector<bool> latency_;
  std::set<Cell> measured_;  ///< without their sizes
  std::set<std::string> noted_;
};

}  // namespace rdmabench
