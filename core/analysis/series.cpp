#include "analysis/series.hpp"

#include <algorithm>

namespace rdmabench {

void Series::add_to_record(double level, RunNumber run) {
  record.push_back({level, record.empty() ? 0 : record.back().index + 1, run});
  if (record.size() <= kRecentRuns + kOlderRuns) return;
  // Drop the older figure that leaves the smallest gap. The very first one always stays.
  const auto gap_without = [&](std::size_t at) {
    return record[at + 1].index - record[at - 1].index;
  };
  std::size_t dropped = 1;
  for (std::size_t at = 2; at <= kOlderRuns; ++at) {
    if (gap_without(at) <= gap_without(dropped)) dropped = at;
  }
  record.erase(record.begin() + static_cast<std::ptrdiff_t>(dropped));
}

Onset Series::onset_at(RunNumber run) const {
  const auto first = std::ranges::lower_bound(record, run, {}, &PastFigure::run);
  return {run, first == record.begin() ? 0 : std::prev(first)->run};
}

void Series::shift(double step, std::size_t kept) {
  for (std::size_t i = 0; i + kept < baseline.size(); ++i) baseline[i] += step;
  for (std::size_t i = 0; i + kept < record.size(); ++i) record[i].level += step;
}

void Series::end_loss() {
  for (std::size_t i = 0; i + 1 < record.size(); ++i) {
    if (record[i].run >= onset.run) record[i].in_ended_loss = true;
  }
  onset = {};
  refits_left = 0;
}

}  // namespace rdmabench
