#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/judging.hpp"
#include "cli/node_options.hpp"
#include "conductor/client.hpp"
#include "conductor/sweep.hpp"
#include "report/progress.hpp"
#include "report/terminal.hpp"
#include "store/store.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// Stored with a run, so that --resume needs none of them again.
constexpr std::array kRemembered{"server",     "rdma-address", "device",       "ib-port",
                                 "source",     "gid-index",    "gpu",          "cpus",
                                 "max-memory", "max-qps",      "classic-verbs"};

Nanoseconds parse_wait(std::string_view text) {
  if (text.empty()) return std::chrono::minutes(10);
  const bool bare = text.find_first_not_of("0123456789.") == std::string_view::npos;
  return parse_duration(std::string(text) + (bare ? "s" : ""));
}

unsigned terminal_columns() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb"))
    return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

Run new_run(const Arguments& arguments) {
  Run run = planned_run(arguments);
  run.label = name_option(arguments, "label");
  run.testbed = name_option(arguments, "testbed");
  run.tags = tags_option(arguments);
  for (const char* name : kRemembered) {
    if (arguments.has(name)) run.options[name] = arguments.text(name);
  }
  return run;
}

/// A script may give its whole first command again, plus --resume; but it must be the same plan.
Run resumed_run(const Arguments& arguments) {
  Store store(database_path(arguments), Store::Access::kRead);
  Run run = store.load(store.find(to_utf8(arguments.text("resume"))));
  if (std::ranges::any_of(run.cells, [&](const CellResult& result) {
        return result.scenario >= run.scenarios.size();
      })) {
    throw InputError(fmt::format(
        "run {} was imported without its scenario, so it cannot be resumed", run.name()));
  }
  if (!arguments.operands().empty() || arguments.has("set") || arguments.has("where")) {
    const Run again = arguments.operands().empty() ? Run() : planned_run(arguments);
    if (!std::ranges::equal(again.cells, run.cells, {}, &CellResult::cell, &CellResult::cell) ||
        !std::ranges::equal(again.scenarios, run.scenarios, {}, &ScenarioRecord::settings,
                            &ScenarioRecord::settings)) {
      throw InputError(fmt::format(
          "run {} has another plan; --resume needs no scenario, --set or --where", run.name()));
    }
  }
  return run;
}

ClientOptions client_options(Arguments arguments, const Run& run) {
  for (const auto& [name, value] : run.options) arguments.set_default(name, value);
  ClientOptions options;
  options.node = node_options(arguments);
  options.server = arguments.parsed(
      "server", [](std::string_view text) { return parse_host_port(text, kDefaultPort); });
  options.rdma_address = address_option(arguments, "rdma-address");
  options.token = token_option(arguments);
  options.wait = arguments.parsed("wait", parse_wait);
  options.gpu = std::ranges::any_of(
      run.cells, [](const CellResult& result) { return result.cell.uses_gpu(); });
  return options;
}

void begin(Run& run, const Client& client, Store& store) {
  const std::string here = testbed_of(client.facts(End::kClient), client.facts(End::kServer));
  if (run.id != 0) {
    if (const std::string there = testbed_of(run.client, run.server); there != here) {
      throw InputError(fmt::format("run {} was measured on {}, and this is {}; start a new run",
                                   run.name(), there, here));
    }
    return;
  }
  client.begin_run(run);
  store.add(run);
}

void measure(Run& run, ClientOptions options, Store& store, const Arguments& arguments) {
  raise_resource_limits();
  catch_stop_signals();
  std::optional<Progress> progress;
  options.log = [&](const std::string& line) { progress ? progress->say(line) : print_note(line); };
  Client client(std::move(options));
  begin(run, client, store);
  try {
    progress.emplace(run, terminal_columns(), print_progress);
    sweep(run, client, [&](std::size_t position, const CellResult& result, bool measured) {
      store.update_cell(run.id, position, result, measured);
      progress->update(position, result);
    });
    run.finished = format_timestamp(std::chrono::system_clock::now());
    store.finish(run);
  } catch (const std::exception&) {
    progress.reset();
    print_note(fmt::format(
        "Every finished repetition is stored. To go on: rdmabench run --resume id:{} --db {}{}",
        run.id, shell_quoted(database_path(arguments)),
        arguments.has("token-file") ? " --token-file " + shell_quoted(arguments.text("token-file"))
                                    : ""));
    throw;
  }
}

ExitStatus run_sweep(const Arguments& arguments) {
  const std::string format = format_option(arguments, {"text", "json", "jsonl", "csv"});
  Run run = arguments.has("resume") ? resumed_run(arguments) : new_run(arguments);
  ClientOptions options = client_options(arguments, run);
  Store store(database_path(arguments), Store::Access::kWrite);
  if (run.id == 0 || count_cells(run).pending > 0) {
    measure(run, std::move(options), store, arguments);
    advance_gates(store, {&run, 1});
  } else {
    print_note(fmt::format("Run {} is complete; there is nothing to resume.", run.name()));
  }

  if (format == "text") {
    print_result(run_text(run, false));
  } else {
    RunPrinter printer(format);
    printer.print(store.load(run.id));
    printer.finish();
  }
  const CellCounts counts = count_cells(run);
  if (counts.failed > 0) return ExitStatus::kFinding;
  if (counts.ok == 0) throw CannotRun("every cell was skipped");
  return ExitStatus::kOk;
}

}  // namespace

Command run_command() {
  return {
      "run", "SCENARIO...", "Measure scenarios and store the results",
      with_node_options(
          {{"server", "HOST[:PORT]", "The other end (default: a server of our own, on this node)"},
           {"rdma-address", "ADDRESS", "The server's IP address on the RDMA network"},
           {"wait", "[TIME]", "Keep trying while the server is absent or busy (alone: 10min)"},
           {"label", "TEXT", "A name for the run"},
           {"tag", "KEY=VALUE", "Stored with the run; may be repeated"},
           {"testbed", "TEXT", "The scope of its history (default: both hosts and devices)"},
           kSetOption,
           kWhereOption,
           {"resume", "RUN", "Complete a run that was cut short"}}),
      run_sweep};
}

}  // namespace rdmabench
