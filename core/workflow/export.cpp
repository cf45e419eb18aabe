#include "workflow/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/future_date.hpp"
#include "report/prometheus.hpp"
#include "workflow/check.hpp"

namespace rdmabench::workflow {
namespace {

/// A series has one value at a time, and no label that names the run.
std::vector<std::int64_t> newest_named_on_each_testbed(Store& store,
                                                       const std::vector<std::string>& names,
                                                       std::vector<std::string>& notes) {
  std::vector<Run> runs;
  for (const std::int64_t id : store.runs().find_all(names))
    runs.push_back(store.load_metadata(id));
  std::ranges::sort(runs, std::greater(), newness_of);
  std::set<std::string> testbeds;
  std::vector<std::int64_t> ids;
  for (const Run& run : runs) {
    if (testbeds.insert(run.testbed).second) {
      ids.push_back(run.id);
    } else {
      notes.push_back(fmt::format(
          "Run {} is left out: Prometheus gets only the newest run of each testbed.", run.name()));
    }
  }
  return ids;
}

}  // namespace

Run load_filtered_run(Store& store, std::int64_t id, const CellFilter& filter) {
  Run run = store.load(id);
  if (!filter.matches_any(run)) filter.refuse(run, 1);
  filter.keep_matching(run);
  return run;
}

void read_filtered_runs(Store& store, const std::vector<std::int64_t>& ids,
                        const CellFilter& filter, const FilteredRunSink& take) {
  bool matched = ids.empty();
  for (const std::int64_t id : ids) {
    const RunCeilings ceilings = store.ceilings_of(id);
    store.load_in_parts(id, [&](Run& part) {
      if (!filter.matches_any(part)) return;
      matched = true;
      filter.keep_matching(part);
      take(part, ceilings);
    });
  }
  if (!matched) filter.refuse(store.load(ids.back()), ids.size());
}

PrometheusExport export_for_prometheus(Store& store, const std::vector<std::string>& names,
                                       const CellFilter& filter) {
  PrometheusExport result;
  const std::vector<std::int64_t> ids =
      names.empty() ? store.runs().newest_of_each_testbed()
                    : newest_named_on_each_testbed(store, names, result.notes);
  PrometheusGauges gauges;
  bool matched = ids.empty();
  for (const std::int64_t id : ids) {
    CheckOptions options;
    options.runs.names = {fmt::format("id:{}", id)};
    const AssessedRuns checked = check(store, options);
    const Assessment& assessment = checked.assessments.at(0);
    if (!filter.matches_any(*assessment.run)) continue;
    matched = true;
    gauges.add(assessment, [&](const CellResult& cell) { return filter.matches(cell); });
  }
  if (!matched) filter.refuse(store.load(ids.back()), ids.size());
  result.text = gauges.text();
  return result;
}

}  // namespace rdmabench::workflow
