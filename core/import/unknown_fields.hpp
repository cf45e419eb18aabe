#pragma once

#include <map>
#include <string>

#include "model/json.hpp"

namespace rdmabench {

/// Takes the fields of an imported row that this release does not know, by their lower-case names.
/// Those that are axes go to `result.cell.unknown_axes`, which keeps the cell out of every other
/// cell's history. The rest go to `result.extra`, and are only kept.
///
/// The row's `axes` and `not_axes` say which is which. For a field that neither lists, its name and
/// its value decide.
///
/// Returns, by field name, what the user should be told about it.
std::map<std::string, std::string> keep_unknown_fields(std::map<std::string, Json> fields,
                                                       CellResult& result);

}  // namespace rdmabench
