#include "workflow/export.hpp"

#include "cli/command.hpp"

namespace rdmabench {
namespace {

ExitStatus export_main(const Arguments& arguments) {
  const std::string format = format_option(arguments, {"jsonl", "csv", "json", "prometheus"});
  const workflow::CellFilter filter(arguments.all("where"));
  const std::vector<std::string>& names = arguments.operands();
  Store store(database_path(arguments), Store::Access::kRead);
  if (format == "prometheus") {
    const workflow::PrometheusExport result = workflow::export_for_prometheus(store, names, filter);
    for (const std::string& note : result.notes) print_note(note);
    print_result(result.text);
    return ExitStatus::kOk;
  }
  RunPrinter printer(format);
  workflow::read_filtered_runs(
      store, names.empty() ? store.runs().run_ids() : store.runs().find_all(names), filter,
      [&](const Run& run, const RunCeilings& ceilings) { printer.print(run, ceilings); });
  printer.finish();
  return ExitStatus::kOk;
}

}  // namespace

Command export_command() {
  return {"export",
          "[RUN...]",
          "Print runs as JSON Lines, CSV or JSON (default: all), or for Prometheus",
          {kWhereOption,
           {"format", "FORMAT", "Print as jsonl (the default), csv, json or prometheus"},
           kDbOption},
          export_main};
}

}  // namespace rdmabench
