#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/node_options.hpp"
#include "cli/perftest_flags.hpp"
#include "conductor/client.hpp"
#include "conductor/sweep.hpp"
#include "import/export_reader.hpp"
#include "node/server.hpp"
#include "report/exports.hpp"
#include "report/perftest_table.hpp"
#include "scenario/plan.hpp"
#include "store/store.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

constexpr std::uint16_t kPerftestPort = 18515;
/// Scripts start both ends at once.
constexpr Nanoseconds kTimeForTheServerToStart = std::chrono::seconds(5);
/// The server's facts that hold its command line.
constexpr std::string_view kAnnounced = "perftest.";

/// What both ends have: their command line, and the printing of results.
class PerftestEnd {
 public:
  explicit PerftestEnd(const PerftestCommand& line) : command(line), node(node_options_for(line)) {
    std::vector<std::string> words;
    for (const char* name : {"db", "label", "testbed", "token-file", "port"}) {
      if (line.has(name)) words.push_back(fmt::format("--{}={}", name, fact(line.flags, name)));
    }
    const std::vector<Option> ours{{"db", "FILE", ""},
                                   {"label", "TEXT", ""},
                                   {"testbed", "TEXT", ""},
                                   {"token-file", "FILE", ""},
                                   {"port", "N", ""}};
    const Arguments arguments(ours, words);
    port = arguments.parsed("port", parse_port).value_or(kPerftestPort);
    token = token_option(arguments);
    label = name_option(arguments, "label");
    testbed = name_option(arguments, "testbed");
    if (line.has("db")) store.emplace(database_path(arguments), Store::Access::kWrite);
  }

  void print(const Run& run, const CellResult& result) {
    if (result.status != Status::kOk) {
      print_note(fmt::format("Failed to complete the test of {}: {}", describe(result.cell),
                             result.fault.text));
      outcome_ = result.status == Status::kFailed ? ExitStatus::kFinding : ExitStatus::kCannotRun;
      return;
    }
    const PerftestStyle style{command.end(), command.has("report_gbits"),
                              run.scenarios.at(0).settings.iterations == 0};
    if (!outcome_) warn(run, result);
    if (command.has("output")) {
      print_result(perftest_figure(result, style, fact(command.flags, "output") == "message_rate"));
    } else {
      print_result((outcome_ ? "" : perftest_heading(run, result, style)) +
                   perftest_row(result, style));
    }
    outcome_ = ExitStatus::kOk;
    if (command.has("out_json") || command.has("out_json_file")) {
      write_file(
          command.has("out_json_file") ? fact(command.flags, "out_json_file") : "perftest_out.json",
          perftest_json(run, result, style));
    }
  }

  /// `whole` says that the last size was reached.
  [[nodiscard]] ExitStatus finish(bool whole) const {
    if (outcome_ && outcome_ != ExitStatus::kOk) return *outcome_;
    if (!outcome_ || !whole) throw CannotRun("Failed to complete the test: the client has left");
    if (!command.has("output")) print_result(perftest_rule());
    return ExitStatus::kOk;
  }

  const PerftestCommand& command;
  NodeOptions node;
  std::uint16_t port;
  std::string token;
  std::string label;
  std::string testbed;
  std::optional<Store> store;

 private:
  void warn(const Run& run, const CellResult& result) const {
    for (const std::string& caveat : caveats(run)) print_note(caveat);
    const std::string used = fact(result.method, name_of(command.end()) + "_gid_index");
    if (const std::string asked = fact(command.flags, "gid-index");
        command.has("rdma_cm") && !asked.empty() && asked != used)
      print_note(fmt::format("Warning: -x {} does not apply under -R; rdma_cm chose GID index {}",
                             asked, used));
  }

  std::optional<ExitStatus> outcome_;
};

ExitStatus serve_one_test(PerftestEnd& self) {
  require_device(self.node.device.name);
  const FileDescriptor listener = listen_on({"", self.port});
  if (!self.command.has("output")) {
    const std::string stars(36, '*');
    print_result(fmt::format("\n{0}\n* Waiting for client to connect... *\n{0}\n", stars));
  }
  ServerHooks hosting;
  hosting.gpu = on_gpu(self.command.memory());
  hosting.extra_facts[std::string(kAnnounced)] = self.command.program;
  for (const auto& [flag, value] : self.command.flags) {
    if (shapes_the_test(flag) || flag.starts_with("use_cuda"))
      hosting.extra_facts[std::string(kAnnounced) + flag] = value;
  }
  bool whole = false;
  hosting.on_result_text = [&](const std::string& row) {
    ImportOptions options;
    options.label = self.label;
    options.testbed = self.testbed;
    ExportReader reader(options);
    reader.read(row, "the client's result");
    std::vector<Run> runs = reader.take();
    for (const CellResult& result : runs.at(0).cells) self.print(runs[0], result);
    if (self.store) self.store->merge(runs);
    whole = !runs[0].finished.empty();
  };
  const auto log = [](const std::string& line) {
    if (!line.starts_with("serving ") && !line.starts_with("finished with ")) print_note(line);
  };
  serve(listener, {self.node, self.token, false, true, log, {}}, {}, hosting);
  check_for_stop_signal();
  return self.finish(whole);
}

/// Takes the server's command line out of its facts, and returns the memory that it asks for.
Memory heed_server(const PerftestCommand& ours, Facts& facts) {
  PerftestCommand theirs(ours.program, {});
  for (const auto& [name, value] : facts) {
    if (name.starts_with(kAnnounced) && name != kAnnounced)
      theirs.flags[name.substr(kAnnounced.size())] = value;
  }
  if (const std::string program = fact(facts, std::string(kAnnounced));
      !program.empty() && program != ours.program)
    throw InputError(fmt::format("the server was started as {}, and this is {}", printable(program),
                                 ours.program));
  std::erase_if(facts, [](const auto& entry) { return entry.first.starts_with(kAnnounced); });
  for (const auto& [flag, value] : theirs.flags) {
    if (!shapes_the_test(flag) || (ours.has(flag) && fact(ours.flags, flag) == value)) continue;
    print_note(fmt::format(
        "Warning: the server has {}{}, and the client does not; the client's flags hold",
        perftest_flag_name(flag), value.empty() ? "" : " " + value));
  }
  return theirs.memory();
}

Run plan_test(const PerftestCommand& command, Memory server) {
  Run run = plan_run(
      {parse_scenario(scenario_for(command, command.memory(), server), command.program)}, {});
  for (const CellResult& result : run.cells) {
    if (!result.pending) throw InputError(result.fault.text);
  }
  return run;
}

ExitStatus run_one_test(PerftestEnd& self) {
  const PerftestCommand& command = self.command;
  ClientOptions options;
  options.node = self.node;
  options.server = parse_host_port(command.operands[0], self.port);
  options.token = self.token;
  options.wait = kTimeForTheServerToStart;
  options.gpu = on_gpu(command.memory());
  options.log = [](const std::string& /*only the last failure matters*/) {};
  Client client(options);
  Facts server = client.facts(End::kServer);
  Run run = plan_test(command, heed_server(command, server));
  run.label = self.label;
  run.testbed = self.testbed;
  client.begin_run(run);
  run.server = server;
  if (run.cells[0].cell.transport() == Transport::kUd && command.has("all")) {
    const auto packet = std::min(parse_integer(fact(run.client, "port_mtu")),
                                 parse_integer(fact(run.server, "port_mtu")));
    std::erase_if(run.cells,
                  [&](const CellResult& result) { return result.cell[Axis::kSize] > packet; });
  }
  if (self.store) self.store->add(run);

  // One size at a time, since perftest prints them in order and stops at a failure.
  const std::vector<CellResult> cells = std::exchange(run.cells, {});
  bool going = true;
  for (std::size_t position = 0; position < cells.size() && going; ++position) {
    run.cells = {cells[position]};
    sweep(run, client, [&](std::size_t /*in this sweep*/, const CellResult& result, bool measured) {
      if (self.store) self.store->update_cell(run.id, position, result, measured);
      if (!std::exchange(going, measured)) return;
      if (position + 1 == cells.size())
        run.finished = format_timestamp(std::chrono::system_clock::now());
      self.print(run, result);
      client.send_result_text(export_rows(run).at(0));
    });
  }
  if (self.store && going) self.store->finish(run);
  return self.finish(going);
}

ExitStatus run_perftest(const std::vector<std::string>& words) {
  if (!words.empty() && (words[0] == "--help" || words[0] == "-h")) {
    print_result(perftest_help());
    return ExitStatus::kOk;
  }
  const PerftestCommand command = accepted_command(words);
  if (command.has("help") || command.has("version")) {
    print_result(command.has("help") ? perftest_help() : fmt::format("rdmabench {}\n", kVersion));
    return ExitStatus::kOk;
  }
  for (const auto& [winner, loser] : {std::pair{"duration", "iters"}, {"all", "size"}}) {
    if (command.has(winner) && command.has(loser))
      print_note(fmt::format("Warning: {} replaces {}", perftest_flag_name(winner),
                             perftest_flag_name(loser)));
  }
  // Mistakes are found before anyone waits.
  const Run plan =
      plan_test(command, command.has("emit-scenario") ? command.memory() : Memory::kHost);
  if (command.has("emit-scenario")) {
    print_result(plan.scenarios.at(0).text);
    std::vector<std::string> line = node_words(command);
    std::ranges::transform(line, line.begin(), shell_quoted);
    print_note(fmt::format("To run it: rdmabench run FILE --server {} {}",
                           command.operands.empty() ? "SERVER" : shell_quoted(command.operands[0]),
                           joined(line, " ")));
    return ExitStatus::kOk;
  }
  PerftestEnd self(command);
  raise_resource_limits();
  catch_stop_signals();
  return command.end() == End::kServer ? serve_one_test(self) : run_one_test(self);
}

}  // namespace

Command perftest_command() {
  return {"perftest", "PROGRAM FLAG...", "Run one test from a perftest command line",
          {},         nullptr,           run_perftest};
}

}  // namespace rdmabench
