#include "analysis/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/expectations.hpp"
#include "base/text.hpp"
#include "cli/judging.hpp"
#include "scenario/plan.hpp"

namespace rdmabench {
namespace {

/// `AXIS` or `AXIS=BASELINE`.
Assessment compare_along(const Run& run, std::string_view by, double threshold) {
  const std::string_view name = trimmed(by.substr(0, by.find('=')));
  const auto axis = same_name(name, "memory") ? Axis::kClientMemory : find_axis(name);
  if (!axis)
    throw InputError(fmt::format("--by: \"{}\" is no axis; {}", printable(name),
                                 spelling_hint(name, matrix_keys())));
  std::optional<AxisValue> baseline;
  try {
    if (by.find('=') != std::string_view::npos)
      baseline = parse_value(*axis, by.substr(by.find('=') + 1));
  } catch (const InputError& error) {
    throw InputError(fmt::format("--by: {}", error.what()));
  }
  if (!same_name(name, "memory")) return compare_by(run, *axis, baseline, threshold);
  const bool hostless = std::ranges::all_of(
      run.cells, [](const CellResult& result) { return result.cell.uses_gpu(); });
  const Memory usual = hostless ? Memory::kPeermem : Memory::kHost;
  return compare_memory(
      run, threshold,
      baseline.value_or(kUnset) == kUnset ? usual : static_cast<Memory>(baseline.value_or(0)));
}

ExitStatus compare_cells(const Arguments& arguments) {
  assessment_format(arguments);
  const double threshold = threshold_option(arguments);
  const std::vector<Scenario> rules = expected_scenarios(arguments);
  std::vector<std::string> references = arguments.operands();
  if (references.size() > 2)
    throw InputError(fmt::format("expected one run or two, not {}", references.size()));
  if (references.size() == 2 && (arguments.has("by") || arguments.has("expect")))
    throw InputError("--by and --expect are for one run; two are compared cell by cell");
  if (arguments.all("by").size() > 1) throw InputError("--by: compare along one axis at a time");
  if (references.empty()) references = {"latest"};

  Store store(database_path(arguments), Store::Access::kRead);
  std::vector<Run> runs;
  std::vector<CellResult> chosen;
  for (const std::string& reference : references) {
    Run& run = runs.emplace_back(store.load(store.find(to_utf8(reference))));
    chosen = run.cells;
    for (const std::string& selector : arguments.all("where")) filter_cells(selector, chosen);
    // Elsewhere a twin need not match, as with --where memory=dmabuf.
    if (references.size() == 2 || arguments.has("by")) run.cells = chosen;
  }
  Assessment found = runs.size() == 2      ? compare_runs(runs[0], runs[1], threshold)
                     : arguments.has("by") ? compare_along(runs[0], arguments.text("by"), threshold)
                                           : compare_memory(runs[0], threshold);
  if (runs.size() == 1 && (arguments.has("expect") || !arguments.has("threshold")))
    apply_ratio_rules(found, rules);
  std::set<Cell> wanted;
  for (const CellResult& result : chosen) wanted.insert(result.cell);
  if (runs.size() == 1)
    std::erase_if(found.findings,
                  [&](const Finding& finding) { return !wanted.contains(finding.subject->cell); });
  return print_assessments({&found, 1}, arguments);
}

}  // namespace

Command compare_command() {
  return {"compare",
          "[RUN [RUN]]",
          "Hold GPU cells against their host twins, or one run against another",
          {{"by", "AXIS[=VALUE]", "Compare along this axis, against this value of it"},
           kThresholdOption,
           kWhereOption,
           kExpectOption,
           kAllRowsOption},
          compare_cells};
}

}  // namespace rdmabench
