#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace rdmabench {

/// The worst first.
enum class Verdict {
  kRegression,
  kGap,
  kMissing,
  kSuspect,
  kInconclusive,
  kImproved,
  kNoHistory,
  kOk
};

std::string name_of(Verdict verdict);

struct ConfidenceInterval {
  double min = 0;
  double max = 0;
};

/// One figure of one cell, held against something. The pointers are into the runs that were judged.
struct Finding {
  const CellResult* subject = nullptr;
  const CellResult* twin = nullptr;  ///< null where the baseline is history or a limit
  Metric metric = Metric::kBandwidth;
  Verdict verdict = Verdict::kMissing;
  std::optional<double> value;
  std::optional<double> baseline;
  std::optional<double> change_pct;
  std::optional<ConfidenceInterval> interval_pct;  ///< of the change, at 95%
  std::optional<double> p;                         ///< of the gate's test
  std::size_t baseline_runs = 0;
  std::string rule;    ///< the `expect` rule that it was held to
  std::string reason;  ///< what the verdict alone does not say
  bool fails = false;  ///< it makes the exit status 1

  /// Sets the value, the baseline and, if there are both, the change.
  void set_values(std::optional<double> figure, std::optional<double> against);
  /// Of the value and the baseline: `Gb/s`, `µs`.
  [[nodiscard]] std::string unit() const;
  /// The change, with worse always negative.
  [[nodiscard]] double gain_pct() const;
};

constexpr double kDefaultThresholdPct = 10;

/// What `compare` or `check` has found.
struct Assessment {
  enum class Kind { kMemory, kAxis, kRuns, kGate };

  Kind kind = Kind::kMemory;
  const Run* run = nullptr;
  const Run* baseline_run = nullptr;      ///< another one, for kRuns
  std::string subject_name;               ///< `GPU`, `run 7`
  std::string baseline_name;              ///< `host`, `mtu=4096`
  std::optional<Memory> baseline_memory;  ///< for kMemory
  double threshold_pct = kDefaultThresholdPct;
  std::vector<Finding> findings;
  std::vector<std::string> notes;

  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] bool fails() const;
  /// Whether any figure was there to be judged.
  [[nodiscard]] bool judged_any() const;
  /// All of it in one sentence.
  [[nodiscard]] std::string sentence() const;
};

}  // namespace rdmabench
