#include "workflow/selection.hpp"

#include "base/errors.hpp"

namespace rdmabench::workflow {

std::vector<std::int64_t> select_runs(Store& store, const RunSelection& selection) {
  if (selection.tags.empty()) return store.runs().find_all(selection.names);
  if (!selection.names.empty()) throw InputError("name runs or give --tag, not both");
  std::vector<std::int64_t> ids = store.runs().runs_with_tags(selection.tags);
  if (ids.empty()) {
    throw InputError(
        "--tag: no run has these tags; `rdmabench runs --format json` shows each run's tags");
  }
  return ids;
}

}  // namespace rdmabench::workflow
