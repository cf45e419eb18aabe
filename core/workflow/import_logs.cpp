#include "workflow/import_logs.hpp"

#include <algorithm>
#include <ranges>

namespace rdmabench::workflow {

std::vector<ImportedRun> store_logs(Store& store, PerftestRunBuilder& logs) {
  const auto known = store.runs_by_fingerprint(logs.fingerprints());
  logs.skip_imported(known);
  Run run = logs.build(format_timestamp(std::chrono::system_clock::now()));
  if (!known.empty()) {
    const std::int64_t newest = std::ranges::max(known | std::views::values);
    std::vector<Cell> stored = store.cells_of(newest);
    std::ranges::sort(stored);
    if (std::ranges::none_of(run.cells, [&](const CellResult& result) {
          return std::ranges::binary_search(stored, result.cell);
        })) {
      run.id = newest;
    }
  }
  store.add_perftest_run(
      run, logs.fingerprints_with_copies(),
      [&](std::size_t position, const SampleSink& sink) { logs.samples(position, sink); });
  return {{store.load_metadata(run.id), run.cells.size(), count_cells(run).failed}};
}

}  // namespace rdmabench::workflow
