// The commands `label`, `delete` and `prune`.
#include "workflow/housekeeping.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/tables.hpp"

namespace rdmabench {
namespace {

constexpr Option kOnlyShowOption{"dry-run", "", "Say what would be done, and change nothing"};

Store open_to_change(const Arguments& arguments) {
  format_option(arguments, {"text"});
  return {database_path(arguments),
          arguments.has("dry-run") ? Store::Access::kRead : Store::Access::kEdit};
}

ExitStatus label_main(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands();
  if (operands.size() != 2)
    throw InputError("expected a run and its new label; put a label of several words in quotes");
  const std::string label = to_utf8(operands[1]);
  if (same_name(label, "latest"))
    throw InputError("\"latest\" always means the newest run; choose another label");
  Store store = open_to_change(arguments);
  const Run run = store.load_metadata(store.runs().find(to_utf8(operands[0])));
  const bool dry_run = arguments.has("dry-run");
  if (!dry_run) store.editor().set_label(run.id, label);
  print_result(fmt::format("{}: {} {}.\n", run_heading(run), dry_run ? "would have" : "now has",
                           label.empty() ? "no label" : "the label \"" + printable(label) + "\""));
  return ExitStatus::kOk;
}

ExitStatus remove_runs(const Arguments& arguments, Store& store,
                       const workflow::RemovalPlan& plan) {
  constexpr std::size_t kMaxListed = 20;
  const bool dry_run = arguments.has("dry-run");
  std::string text;
  const std::size_t listed = dry_run ? plan.runs.size() : std::min(plan.runs.size(), kMaxListed);
  for (const HistoryEntry& entry : std::span(plan.runs).first(listed))
    text += run_heading(store.load_metadata(entry.run)) + "\n";
  if (listed < plan.runs.size())
    text += fmt::format("... and {} more\n", plan.runs.size() - listed);
  for (const std::string& note : plan.notes) text += printable(note) + "\n";
  const std::string runs = counted(plan.runs.size(), "run");
  if (dry_run) {
    print_result(fmt::format("{}Would remove {}.\n", text, runs));
    return ExitStatus::kOk;
  }

  const auto megabytes = [path = database_path(arguments)] {
    return static_cast<double>(std::filesystem::file_size(path)) / 1e6;
  };
  const double before = megabytes();
  const std::string shrink_error = workflow::carry_out(store, plan);
  print_result(fmt::format("{}Removed {}. The database went from {:.1f} MB to {:.1f} MB.\n", text,
                           runs, before, megabytes()));
  if (shrink_error.empty()) return ExitStatus::kOk;
  throw CannotRun(fmt::format(
      "the file could not be shrunk ({}). New runs will use its free space, and the next `prune` "
      "tries again",
      shrink_error));
}

ExitStatus delete_main(const Arguments& arguments) {
  if (arguments.operands().empty())
    throw InputError("name the runs to delete; `rdmabench runs` lists them");
  std::vector<std::string> names = arguments.operands();
  for (std::string& name : names) name = to_utf8(name);
  Store store = open_to_change(arguments);
  return remove_runs(arguments, store, workflow::plan_delete(store, names, arguments.has("force")));
}

ExitStatus prune_main(const Arguments& arguments) {
  refuse_operands(arguments);
  const workflow::PruneOptions options{
      arguments.parsed("before", parse_timestamp),
      arguments.parsed("keep", [](std::string_view text) {
        return static_cast<std::size_t>(parse_integer_between(text, 1, INT32_MAX));
      })};
  if (!options.before && !options.keep)
    throw InputError("say which runs are old, with --before DATE or --keep N");
  Store store = open_to_change(arguments);
  return remove_runs(arguments, store, workflow::plan_prune(store, options));
}

}  // namespace

Command label_command() {
  return {"label",
          "RUN TEXT",
          "Give a stored run another label",
          {kOnlyShowOption, kDbOption},
          label_main};
}

Command delete_command() {
  return {
      "delete",
      "RUN...",
      "Remove runs that are wrong, so that the gate forgets them",
      {{"force", "", "Remove them even if that hides a regression"}, kOnlyShowOption, kDbOption},
      delete_main};
}

Command prune_command() {
  return {"prune",
          "",
          "Remove old runs, and keep what the gate has learnt from them",
          {{"before", "DATE", "Remove runs that started before this date or time"},
           {"keep", "N", "Keep each testbed's newest N runs, and a fleet's newest N sweeps"},
           kOnlyShowOption,
           kDbOption},
          prune_main};
}

}  // namespace rdmabench
