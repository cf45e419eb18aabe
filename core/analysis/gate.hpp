#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/finding.hpp"
#include "model/history_entry.hpp"

namespace rdmabench {

/// The gate's word on one figure of one run.
struct Judgement {
  std::size_t position = 0;  ///< among the run's cells
  bool tail = false;         ///< the p99, and not the main figure
  Verdict verdict = Verdict::kNoHistory;
  std::optional<double> value;
  std::optional<double> baseline;
  std::optional<double> p;
  std::size_t baseline_runs = 0;
};

/// Holds each run of a testbed against those before it. docs/gate.md has the method.
class Gate {
 public:
  /// Changes with the method, so that no saved state outlives it.
  static constexpr std::uint64_t kMethod = 1;

  /// Judges the next run, and takes it into the baselines.
  std::vector<Judgement> judge(std::span<const Observation> run);

  [[nodiscard]] std::string serialise() const;
  /// Nothing if the text is not one that `serialise` gave.
  static std::optional<Gate> deserialise(std::string_view text);

  enum class Stage {
    kNormal,
    kSuspect,
    kRegressed,
    kRecovering,       ///< its first good figure after a regression may be luck
    kAcceptedMissing,  ///< it was accepted without a figure
  };

  /// One figure of one cell.
  struct Series {
    std::vector<double> baseline;  ///< logarithms, signed so that more is worse; oldest first
    Stage stage = Stage::kNormal;
    double departure = 0;          ///< how far a suspect or regressed figure was from the baseline
    std::size_t improvements = 0;  ///< in a row
    std::int64_t path_group = 0;
  };

 private:
  [[nodiscard]] std::set<std::int64_t> groups_of_absent_series(
      std::span<const Observation> run) const;

  std::map<std::int64_t, Series> series_;  ///< by twice the configuration, plus 1 for the tail
};

/// What `check` finds: the findings of the `expect` rules, and the gate's judgements of this run.
Assessment gate_assessment(const Run& run, const std::vector<Judgement>& judgements,
                           const std::vector<Finding>& expectations);

}  // namespace rdmabench
