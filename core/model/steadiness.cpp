#include "model/steadiness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/statistics.hpp"

namespace rdmabench {
namespace {

/// The lowest figure as a share of the highest. With many repetitions, the outer tenths are left
/// out.
double low_to_high_ratio(std::vector<double> figures) {
  std::ranges::sort(figures);
  if (figures.empty() || figures.back() <= 0) return 1;
  const std::size_t outer = (figures.size() - 1) / 10;
  return figures[outer] / std::max(figures[figures.size() - 1 - outer], 1e-12);
}

}  // namespace

Steadiness steadiness_of(std::vector<double> repetitions, bool latency) {
  constexpr double kSlowLoss = 0.10;
  const double middle = repetitions.empty() ? 0 : median_in_place(repetitions);
  if (middle <= 0) return {};
  const auto loss = [&](double figure) { return (figure / middle - 1) * (latency ? 1 : -1); };
  return {loss(mean(repetitions)),
          static_cast<std::size_t>(std::ranges::count_if(
              repetitions, [&](double figure) { return loss(figure) > kSlowLoss; }))};
}

std::string repetition_range_text(const CellResult& result) {
  const std::vector<double> figures = main_figures(result);
  const auto [min, max] = std::ranges::minmax(figures);
  return fmt::format("its {} repetitions range from {} to {} {}", figures.size(),
                     format_figure(min), format_figure(max),
                     symbol_of(unit_of(main_metric(result.cell), result.cell.kind())));
}

std::vector<std::string> unstable_cell_notes(const Run& run) {
  constexpr double kMinSteadyRatio = 0.75;
  constexpr std::size_t kMaxNotes = 5;
  std::multimap<double, const CellResult*> unstable;
  for (const CellResult& result : run.cells) {
    if (const double ratio = low_to_high_ratio(main_figures(result)); ratio < kMinSteadyRatio)
      unstable.emplace(ratio, &result);
  }
  std::vector<std::string> notes;
  for (const auto& [ratio, result] : unstable) {
    if (notes.size() == kMaxNotes) {
      notes.push_back(
          fmt::format("Unstable too: {}.", counted(unstable.size() - kMaxNotes, "other cell")));
      break;
    }
    notes.push_back(fmt::format("The cell {} is unstable: {}.", describe(result->cell),
                                repetition_range_text(*result)));
  }
  return notes;
}

}  // namespace rdmabench
