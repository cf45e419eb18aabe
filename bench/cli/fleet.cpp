#include "report/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/fleet_agent.hpp"
#include "cli/fleet_options.hpp"
#include "cli/judging.hpp"
#include "fleet/fleet_sweep.hpp"
#include "model/fleet_tags.hpp"
#include "protocol/secrets.hpp"
#include "scenario/plan.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// The ids of a stored sweep's runs. `latest` is the sweep of the pair that started last.
std::vector<std::int64_t> runs_of_sweep(Store& store, std::string id) {
  std::vector<RunListing> listings = store.list();
  std::erase_if(listings, [](const RunListing& listing) { return !is_fleet_run(listing.run); });
  if (same_name(id, "latest") && !listings.empty()) id = fact(listings.back().run.tags, kFleetTag);
  std::vector<std::int64_t> ids;
  for (const RunListing& listing : listings) {
    if (fact(listing.run.tags, kFleetTag) == id) ids.push_back(listing.run.id);
  }
  return ids;
}

std::vector<Run> stored_sweep(const Arguments& arguments) {
  refuse_operands(arguments);
  Store store(database_path(arguments), Store::Access::kRead);
  const std::vector<std::int64_t> ids = runs_of_sweep(store, to_utf8(arguments.text("show")));
  if (ids.empty()) {
    throw InputError(fmt::format(
        R"({} has no fleet sweep "{}"; `rdmabench runs --format json` shows each run's tags)",
        database_path(arguments), printable(arguments.text("show"))));
  }
  std::vector<Run> runs(ids.size());
  std::ranges::transform(ids, runs.begin(),
                         [&](std::int64_t id) { return without_details(store.load(id)); });
  return runs;
}

std::vector<Run> measured_sweep(const Arguments& arguments) {
  const PairSettings settings = pair_settings(arguments);
  const std::size_t parallel = parallel_pairs(arguments);
  const auto launcher = chosen_launcher(arguments);
  const FleetPlan plan = fleet_plan(arguments, *launcher);
  Store store(database_path(arguments), Store::Access::kWrite);
  const std::string id = fact(settings.plan.tags, kFleetTag);
  if (arguments.has("id") && !runs_of_sweep(store, id).empty()) {
    throw InputError(
        fmt::format(R"(--id: {} has a sweep "{}" already)", database_path(arguments), id));
  }

  raise_resource_limits();
  catch_stop_signals();
  print_note(fmt::format("fleet {}: {}, {}", id, counted(plan.nodes.size(), "node"),
                         counted(plan.pair_count(), "pair")));
  launcher->prepare(plan.nodes, settings.timeout, print_note);
  std::vector<Run> runs;
  FleetSweepHooks hooks;
  hooks.log = print_note;
  hooks.store_runs = [&](std::vector<Run>& ended) {
    for (Run& run : ended) run.uid = random_hex() + "@" + run.started;
    store.merge(ended);
    for (Run& run : ended) runs.push_back(without_details(std::move(run)));
  };
  try {
    run_fleet_sweep(plan, *launcher, settings, parallel, hooks);
  } catch (const std::exception&) {
    if (!runs.empty()) {
      print_note(fmt::format("Stored so far: {}. For a verdict: rdmabench fleet --show {} --db {}",
                             counted(runs.size(), "pair"), shell_quoted(id),
                             shell_quoted(database_path(arguments))));
    }
    throw;
  }
  return runs;
}

void print_fleet_plan(const Arguments& arguments, bool json) {
  const Run cells = pair_settings(arguments).plan;
  const std::size_t parallel = parallel_pairs(arguments);
  const auto launcher = chosen_launcher(arguments);
  const FleetPlan plan = fleet_plan(arguments, *launcher);
  std::size_t turns = 0;
  for (const Round& round : plan.rounds) turns += (round.size() + parallel - 1) / parallel;
  const Nanoseconds total =
      estimated_duration(cells) * static_cast<std::int64_t>(turns * plan.rails.size());
  print_result((json ? fleet_plan_json : fleet_plan_text)(plan, cells.cells.size(), total));

  std::string example;
  for (const std::string& node : plan.nodes) {
    if (const std::string why = launcher->skip_reason(node); !why.empty()) {
      print_note(fmt::format("{} would be unreachable: {}", node, why));
    } else if (example.empty()) {
      for (const std::string& word : launcher->command(node)) example += " " + shell_quoted(word);
    }
  }
  if (!example.empty()) print_note("An end is started as in:" + example);
}

ExitStatus run_fleet(const Arguments& arguments) {
  if (arguments.has("agent")) return act_as_agent();
  const bool json = format_option(arguments, {"text", "json"}) == "json";
  const double threshold = threshold_option(arguments);
  if (arguments.has("dry-run") && !arguments.has("show")) {
    print_fleet_plan(arguments, json);
    return ExitStatus::kOk;
  }
  const FleetVerdict verdict = judge_fleet(
      arguments.has("show") ? stored_sweep(arguments) : measured_sweep(arguments), threshold);
  print_result(json ? fleet_json(verdict) : fleet_text(verdict));
  if (verdict.baselines.empty()) {
    throw CannotRun(verdict.findings.empty() ? "every cell was skipped; `rdmabench show` says why"
                                             : "no pair measured anything");
  }
  return verdict.findings.empty() ? ExitStatus::kOk : ExitStatus::kFinding;
}

}  // namespace

Command fleet_command() {
  return {"fleet", "SCENARIO...", "Find the slow node, NIC or link among many nodes",
          fleet_options(), run_fleet};
}

}  // namespace rdmabench
