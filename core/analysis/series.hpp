#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/result.hpp"

/// What the gate remembers of one figure of one cell. It keeps each figure as a *level*: the
/// figure's logarithm, negated for a bandwidth, so that more is always worse.
namespace rdmabench {

/// The gate numbers a testbed's runs from 1.
using RunNumber = std::uint32_t;

/// The limits that differ between a main figure and a p99, which is far noisier.
struct FigureLimits {
  double min_change;        ///< a smaller change in one run is not tested
  double min_lasting_loss;  ///< nor is a smaller loss over many runs
  double default_noise;     ///< stands in for what a short history cannot show
};
constexpr FigureLimits kMainLimits{0.03, 0.05, 0.025};
constexpr FigureLimits kTailLimits{0.10, 0.15, 0.20};

/// A short history cannot estimate its own noise. It is pooled with this many imaginary runs.
constexpr double kBorrowedRuns = 4;

struct PastFigure {
  double level = 0;
  std::uint32_t index = 0;  ///< how many figures the series had before it
  RunNumber run = 0;
  bool in_ended_loss = false;  ///< it was part of a loss that is over
  bool accepted = false;       ///< the user accepted this level

  bool operator==(const PastFigure&) const = default;
};

/// When a loss began.
struct Onset {
  RunNumber run = 0;
  RunNumber run_before = 0;       ///< the last one with a good figure, or 0
  std::uint32_t uncertainty = 0;  ///< by how many runs noise may have moved it
  bool gradual = false;
};

struct Series {
  static constexpr std::size_t kBaselineRuns = 20;
  static constexpr std::size_t kRecentRuns = 45;
  static constexpr std::size_t kOlderRuns = 25;

  enum class Stage {
    kNormal,
    kSuspect,          ///< the last figure was worse; the next one confirms or clears it
    kRegressed,        ///< the last figure was a regression
    kRecovering,       ///< there has been one good figure since a regression, which may be luck
    kAcceptedMissing,  ///< the user accepted that the cell does not run
  };

  /// The last good levels, oldest first.
  std::vector<double> baseline;
  /// The last kRecentRuns figures, good or bad, after kOlderRuns that are spread evenly over all
  /// the time before them.
  std::vector<PastFigure> record;
  Stage stage = Stage::kNormal;
  double departure = 0;           ///< of the suspect or regressed figures from the baseline's mean
  std::size_t improvements = 0;   ///< how many of the latest runs in a row were improvements
  Onset onset;                    ///< of the loss that is open
  std::uint32_t refits_left = 0;  ///< for how many more runs a better fit may move the onset

  /// How the baseline's latest figure was measured. The method is null if it is not known, and the
  /// cell is null unless the series was taken over from that other cell.
  std::shared_ptr<const Facts> method;
  std::shared_ptr<const Cell> replaced_cell;
  AxisValue mtu = kUnset;

  double usual_shortfall = 0;        ///< see Steadiness; the largest of the recent steady runs
  std::size_t slow_repetitions = 0;  ///< in the latest unsteady runs in a row, at most 2 from each
  RunNumber unsteady_since = 0;
  RunNumber missing_since = 0;

  void add_to_record(double level, RunNumber run);
  /// The onset of a loss that began with the cell's figure of this run.
  [[nodiscard]] Onset onset_at(RunNumber run) const;
  /// Moves the baseline and the record by `step`, apart from the last `kept` figures of each.
  void shift(double step, std::size_t kept);
  /// Marks the figures from the onset on as a loss that is over, apart from the last one.
  void end_loss();
};

/// As the saved state has it.
constexpr std::string_view name_of(Series::Stage stage) {
  switch (stage) {
    case Series::Stage::kNormal:
      return "normal";
    case Series::Stage::kSuspect:
      return "suspect";
    case Series::Stage::kRegressed:
      return "regressed";
    case Series::Stage::kRecovering:
      return "recovering";
    case Series::Stage::kAcceptedMissing:
      return "accepted_missing";
  }
  return {};
}

/// A cell's main figure, and its p99.
struct CellSeries {
  Series main;
  Series tail;
  RunNumber last_run = 0;  ///< the last one that had the cell
  /// The user accepted it in the place of another cell, so it keeps a history of its own.
  bool accepted_as_replacement = false;

  Series& of(bool p99) { return p99 ? tail : main; }
  [[nodiscard]] const Series& of(bool p99) const { return p99 ? tail : main; }
  [[nodiscard]] bool regressed() const {
    return main.stage == Series::Stage::kRegressed || tail.stage == Series::Stage::kRegressed;
  }
};

}  // namespace rdmabench
