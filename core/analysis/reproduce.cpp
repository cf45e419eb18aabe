#include "analysis/reproduce.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/json.hpp"

namespace rdmabench {
namespace {

/// A scenario's matrix that plans this cell. An imported cell may have a memory that cannot be run;
/// the other end's memory, or else host memory, takes its place.
std::string matrix_for(const CellResult& result) {
  Cell cell = result.cell;
  for (const End end : {End::kClient, End::kServer}) {
    const auto runnable = [&](End which) { return cell.memory(which) < Memory::kOther; };
    if (!runnable(end))
      cell[memory_axis(end)] = runnable(other(end)) ? cell[memory_axis(other(end))] : 0;
  }
  std::vector<std::string> members;
  for (const AxisInfo& row : all_axes()) {
    const bool memory = std::ranges::count(kMemoryAxes, row.axis) != 0;
    const bool named =
        row.axis == Axis::kOp || row.axis == Axis::kSize || departs_from_default(cell, row.axis);
    if (memory || cell[row.axis] == kUnset || !named) continue;
    const std::string value = value_text(row.axis, cell[row.axis]);
    members.push_back(fmt::format(R"("{}":{})", row.name,
                                  row.type == AxisType::kChoice ? '"' + value + '"' : value));
  }
  // An unknown axis makes `run` refuse the command. Leaving it out would measure another cell.
  for (const auto& [name, value] : cell.unknown_axes)
    members.push_back(printable(json_string(name) + ":" + value));
  members.push_back(fmt::format(R"("memory":"{}")", memory_label(cell)));
  return "{" + joined(members, ",") + "}";
}

std::string settings_for(const Run& run, const CellResult& result) {
  if (result.scenario >= run.scenarios.size()) return "";
  const RunSettings& settings = run.scenarios[result.scenario].settings;
  std::vector<std::string> members;
  for (const SettingInfo& row : all_settings()) {
    if (const std::string value = row.get(settings); !value.empty() && value != row.get({}))
      members.push_back(fmt::format(R"("{}":"{}")", row.name, value));
  }
  return members.empty() ? "" : R"("run":{)" + joined(members, ",") + "},";
}

}  // namespace

std::string reproduce_command(const Assessment& assessment, const Finding& finding) {
  const Run& run = *assessment.run;
  const bool paired = finding.twin != nullptr && assessment.baseline_run == nullptr;
  const std::string matrix =
      paired ? fmt::format("[{},{}]", matrix_for(*finding.twin), matrix_for(*finding.subject))
             : matrix_for(*finding.subject);
  std::string command =
      fmt::format("echo {} | rdmabench run -",
                  shell_quoted(fmt::format(R"({{{}"matrix":{}}})",
                                           settings_for(run, *finding.subject), matrix)));
  for (const auto& [name, value] : run.options)
    command +=
        " " + shell_quoted(printable("--" + name + (name.ends_with("-verbs") ? "" : "=" + value)));
  if (!run.options.contains("server") &&
      (run.source != RunSource::kMeasured || fact(run.client, "host") != fact(run.server, "host")))
    command += " --server=" + (run.server.contains("host")
                                   ? shell_quoted(printable(fact(run.server, "host")))
                                   : "SERVER");
  return command;
}

}  // namespace rdmabench
