#pragma once

#include <map>
#include <span>
#include <vector>

#include "import/perftest/logged_test.hpp"

namespace rdmabench {

/// A test, with both ends' logs if the import has them.
struct MatchedTest {
  const LoggedTest* test = nullptr;
  const LoggedTest* other_end = nullptr;  ///< the other end's log
  std::uint64_t fingerprint = 0;

  /// Where the two logs disagree, the client's counts.
  [[nodiscard]] Place place() const;
};

/// Decides which logs are of the same test. The two ends' logs of a test are joined, and a test
/// that appears twice, or was imported before, counts once.
class TestMatcher {
 public:
  /// Keeps pointers into `logs`. Throws InputError for figures whose verb nothing shows.
  TestMatcher(const PerftestLogs& logs, const ImportOptions& options);

  [[nodiscard]] const std::vector<MatchedTest>& tests() const { return tests_; }

  /// Hashes of each test and the import's options. The database keeps them so that no test is
  /// imported twice, so they must be the same in every release.
  [[nodiscard]] std::vector<std::uint64_t> fingerprints() const;
  /// `fingerprints`, and also those that the servers' logs of the same tests would have.
  [[nodiscard]] std::vector<std::uint64_t> fingerprints_with_copies() const;
  /// Takes the stored ones of `fingerprints`, with their runs, and leaves out the tests that they
  /// stand for. Returns the newest run that has one of those tests, or 0.
  std::int64_t skip_imported(const std::map<std::uint64_t, std::int64_t>& known);
  /// A hash of all the tests that are left, whatever their order.
  [[nodiscard]] std::uint64_t hash() const;

 private:
  void drop_copied_tables();
  void pair_by_addresses();
  void pair_by_figures();
  void drop_copies();
  [[nodiscard]] std::uint64_t fingerprint_of(const LoggedTest& test,
                                             std::span<const LogRow> rows) const;

  std::uint64_t options_hash_;
  std::uint64_t hash_of_lookalikes_ = 0;  ///< of new tests with a stored test's fingerprint
  std::vector<MatchedTest> tests_;
};

}  // namespace rdmabench
