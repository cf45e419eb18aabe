#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/finding.hpp"
#include "analysis/replacement.hpp"
#include "model/history_entry.hpp"

/// The regression gate behind `check`. docs/gate.md describes its method.
namespace rdmabench {

/// The gate's verdict on one figure of one cell in one run.
struct Judgement {
  std::size_t position = 0;  ///< the cell's index in the run
  bool tail = false;         ///< whether the figure is the p99 latency, and not the main metric
  Verdict verdict = Verdict::kNoHistory;
  std::optional<double> value;
  std::optional<double> baseline;
  std::optional<double> p;  ///< the t-test's p-value; none if the change is too small to test
  std::size_t baseline_runs = 0;
  /// How the cell's method and settings differ from those of its baseline's latest figure.
  std::vector<method::Change> method_changes;
  bool baseline_moved = false;  ///< to this figure, because of those changes
  /// For a cell without a history: how it differs from the nearest cell that the run lacks.
  std::vector<method::Change> changes_from_absent_cell;
  std::optional<Onset> onset;  ///< unless the figure is in order
  bool unsteady = false;       ///< the verdict is about its repetitions, and not their median
  /// For a loss that comes and goes: how many of the runs since its onset were bad, out of how
  /// many.
  std::optional<std::pair<std::size_t, std::size_t>> bad_runs;
};

/// Compares each run of a testbed with the runs before it. Give it the runs oldest first.
class Gate {
 public:
  /// Raise this when the method changes: states that were cached under another are not used.
  static constexpr std::uint64_t kMethod = 3;

  /// Judges the next run, then adds its figures to the history. `run` needs no cells.
  std::vector<Judgement> judge(const Run& run, std::span<const Observation> cells);

  /// Describes an onset of the last judgements.
  [[nodiscard]] Since since(const Onset& onset) const;
  /// The first of the latest runs in a row in which the figure was worse than this.
  [[nodiscard]] std::optional<Onset> onset_beyond(const Cell& cell, bool tail, double figure) const;
  /// The cells whose last figure was a regression, whichever run that was in.
  [[nodiscard]] std::set<Cell> regressed_cells() const;

  /// The whole state, as JSON. `prune` stores it in place of the runs, so every later release must
  /// be able to read it.
  [[nodiscard]] std::string serialise() const;
  /// Empty for anything that `serialise` did not write, such as release 0.1.0's state.
  static std::optional<Gate> deserialise(std::string_view text);

  /// What is kept of a run, to say when a loss began and what changed then.
  struct RunStamp {
    std::int64_t id = 0;
    std::string name;
    std::string started;
    /// The client's environment, the server's, and the tags. Runs share those that are equal.
    std::array<std::shared_ptr<const Facts>, 3> facts;
  };

 private:
  void add_run(const Run& run);
  [[nodiscard]] std::set<Cell> paths_of_absent_cells(std::span<const Observation> cells) const;

  RunNumber run_ = 0;  ///< the last one judged
  std::map<RunNumber, RunStamp> runs_;
  SeriesByCell series_;
};

/// All that `check` reports for a run: the findings of its `expect` rules, then the gate's. `gate`
/// has just given these judgements.
Assessment gate_assessment(const Run& run, const Gate& gate,
                           const std::vector<Judgement>& judgements,
                           const std::vector<Finding>& expectations);

}  // namespace rdmabench
