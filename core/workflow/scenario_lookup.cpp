#include "workflow/scenario_lookup.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/spelling.hpp"
#include "scenario/shipped.hpp"
#include "system/file.hpp"

namespace rdmabench::workflow {

Scenario load_scenario(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  // A broken link counts as a file. A folder does not: it may hold the reports of `nightly`.
  const bool absent =
      name != "-" && fs::symlink_status(name, ignored).type() == fs::file_type::not_found;
  if (absent || fs::is_directory(name, ignored)) {
    if (std::optional<Scenario> shipped = shipped_scenario(name)) return std::move(*shipped);
  }
  if (absent) {
    throw InputError(
        fmt::format("cannot read {}: No such file, and no shipped scenario has that name; {}", name,
                    spelling_hint(fs::path(name).stem().string(), shipped_scenario_names())));
  }
  return parse_scenario(read_file(name), name);
}

}  // namespace rdmabench::workflow
