#include "workflow/cell_filter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "scenario/plan.hpp"

namespace rdmabench::workflow {

CellFilter::CellFilter(std::vector<std::string> where) : where_(std::move(where)) {
  for (const std::string& argument : where_)
    selectors_.push_back(parse_selector(parse_assignment("--where", argument)));
}

bool CellFilter::matches(const CellResult& result) const {
  return std::ranges::all_of(selectors_, [&](const Selector& selector) {
    return selector.matches(result.cell) || selector.matches(with_choices_made(result));
  });
}

bool CellFilter::matches_any(const Run& run) const {
  return selectors_.empty() ||
         std::ranges::any_of(run.cells, [&](const CellResult& result) { return matches(result); });
}

void CellFilter::keep_matching(Run& run) const {
  std::erase_if(run.cells, [&](const CellResult& result) { return !matches(result); });
}

void CellFilter::refuse(Run example, std::size_t run_count) const {
  std::string message = "--where: this matches no cell";
  try {
    for (const std::string& argument : where_) filter_cells(argument, example.cells);
  } catch (const InputError& with_values) {
    message = with_values.what();
  }
  if (run_count > 1) {
    message += fmt::format(" in run {}, and none matches in {}", printable(example.name()),
                           counted(run_count - 1, "other run"));
  }
  throw InputError(message);
}

}  // namespace rdmabench::workflow
