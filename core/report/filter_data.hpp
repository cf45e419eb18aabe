#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "model/result.hpp"

/// What the page's filter needs to choose cells as `--where` does, also by axes that a table does
/// not show. assets/filter.js reads it.
namespace rdmabench {

/// The cell that a row of a table is about, if any.
using RowCell = std::variant<std::monostate, const Cell*, const CellResult*>;

/// The name, type and choices of each axis, and then of each label, such as `client_nic`.
std::string filter_axes_json();

/// Values in the order of `filter_axes_json`. Those that all rows share are written only once.
struct FilterData {
  /// A list with null for each axis that varies. Empty if no row has a cell.
  std::string shared_json;
  /// For each row, the forms of its cell: as asked for, with the ends' choices, and as it ran. Each
  /// form lists the axes that vary, and equal forms are written once.
  std::vector<std::string> rows_json;
};

FilterData filter_data(std::span<const RowCell> rows);

}  // namespace rdmabench
