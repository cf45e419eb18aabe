#pragma once

#include <map>
#include <vector>

#include "import/perftest/logged_test.hpp"

namespace rdmabench {

/// Builds one run from the tests in perftest's logs. The two ends' logs of a test are joined, and a
/// test that appears twice counts once. Tests with the same settings become repetitions of one
/// cell.
class PerftestRunBuilder {
 public:
  /// Keeps references to both, and adds notes to `logs`.
  PerftestRunBuilder(PerftestLogs& logs, const ImportOptions& options);

  /// A hash of each test and the import's options. The database keeps them so that no test is
  /// imported twice, so they must be the same in every release.
  [[nodiscard]] std::vector<std::uint64_t> fingerprints() const;
  /// Leaves out the tests whose fingerprints are among these keys.
  void skip_imported(const std::map<std::uint64_t, std::int64_t>& known);
  /// `fingerprints`, and also those that the servers' logs of the same tests would have.
  [[nodiscard]] std::vector<std::uint64_t> fingerprints_with_copies() const;

  /// The run, with figures but without samples.
  Run build(const std::string& now);
  /// Gives `sink` the samples of the cell at this position in the built run.
  void samples(std::size_t position, const SampleSink& sink) const;

 private:
  struct Entry {
    const LoggedTest* test = nullptr;
    const LoggedTest* other_end = nullptr;  ///< the other end's log
    std::uint64_t fingerprint = 0;
  };
  /// Rows of one test that belong to one cell.
  struct RowRange {
    const LogRow* first;
    std::uint32_t count;
  };

  void pair_by_addresses();
  void pair_by_figures();
  void drop_copies();
  [[nodiscard]] std::uint64_t fingerprint_of(const LoggedTest& test,
                                             std::span<const LogRow> rows) const;
  [[nodiscard]] Cell cell_of(const Entry& entry);
  std::size_t position_of(Run& run, const Cell& cell, const LoggedTest& test);
  void add_rows(Run& run, const Entry& entry, const Cell& asked);
  void add_failure(Run& run, const Entry& entry, const Cell& asked);
  void note_once(const LoggedTest& test, const std::string& text);

  PerftestLogs& logs_;
  const ImportOptions& options_;
  std::uint64_t options_hash_;
  std::vector<Entry> entries_;
  std::map<Cell, std::size_t> positions_;
  std::vector<std::vector<RowRange>> row_ranges_;
  std::vector<bool> latency_;
  std::set<Cell> measured_;  ///< without their sizes
  std::set<std::string> noted_;
};

}  // namespace rdmabench
