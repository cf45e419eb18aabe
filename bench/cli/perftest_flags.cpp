#include "cli/perftest_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cli/node_options.hpp"

namespace rdmabench {
namespace {

constexpr std::array kTestFlags{"all",
                                "bidirectional",
                                "connection",
                                "size",
                                "iters",
                                "duration",
                                "margin",
                                "qp",
                                "mtu",
                                "rdma_cm",
                                "tos",
                                "tclass",
                                "sl",
                                "tx-depth",
                                "post_list",
                                "cq-mod",
                                "inline_size",
                                "outs",
                                "atomic_type",
                                "write_with_imm",
                                "use_hugepages",
                                "use-srq",
                                "disable_pcie_relaxed"};

constexpr std::array<std::pair<const char*, const char*>, 7> kNodeFlags{{
    {"ib-dev", "--device"},
    {"ib-port", "--ib-port"},
    {"gid-index", "--gid-index"},
    {"use_cuda", "--gpu"},
    {"source_ip", "--source"},
    {"bind_source_ip", "--source"},
    {"use_old_post_send", "--classic-verbs"},
}};

/// The last five ask for what we do anyway.
constexpr std::array kOtherFlags{"port",
                                 "use_cuda_dmabuf",
                                 "report_gbits",
                                 "output",
                                 "out_json",
                                 "out_json_file",
                                 "help",
                                 "version",
                                 "db",
                                 "label",
                                 "testbed",
                                 "token-file",
                                 "emit-scenario",
                                 "CPU-freq",
                                 "noPeak",
                                 "perform_warm_up",
                                 "ipv6",
                                 "ipv6-addr"};

bool is_supported(const PerftestCommand& command, const std::string& flag) {
  // -z moves perftest's control messages to rdma_cm. Beside -R it changes nothing there either.
  if (flag == "comm_rdma_cm") return command.has("rdma_cm");
  return shapes_the_test(flag) || std::ranges::count(kOtherFlags, flag) != 0 ||
         std::ranges::any_of(kNodeFlags, [&](const auto& row) { return row.first == flag; });
}

void require_choice(const PerftestCommand& command, const std::string& flag,
                    const std::vector<std::string>& choices) {
  const std::string value = fact(command.flags, flag);
  if (!command.has(flag) || std::ranges::count(choices, value) != 0) return;
  throw InputError(fmt::format("{}: \"{}\" does not go with {}{}", perftest_flag_name(flag),
                               printable(value), command.program,
                               choices.empty() ? "" : "; choose from " + joined(choices, ", ")));
}

void check_combination(const PerftestCommand& command) {
  const auto refuse_if = [](bool condition, const char* message) {
    if (condition) throw InputError(message);
  };
  const auto differ = [&](const char* a, const char* b) {
    return command.has(a) && command.has(b) && fact(command.flags, a) != fact(command.flags, b);
  };
  const Cell cell = command.axes(false);
  refuse_if(command.has("use_cuda_dmabuf") && !command.has("use_cuda"),
            "--use_cuda_dmabuf needs --use_cuda=N");
  refuse_if(differ("tos", "tclass"), "-T and --tclass both set the TOS byte; give one");
  refuse_if(differ("source_ip", "bind_source_ip"),
            "--source_ip and --bind_source_ip both set the source address; give one");
  refuse_if(command.has("margin") && !command.has("duration"), "-f (--margin) needs -D");
  refuse_if(command.has("outs") && !cell.fetches(), "-o (--outs) is for reads and atomics");
  refuse_if(command.has("all") && cell.atomic(), "-a (--all): atomics have one size, 8 bytes");
  refuse_if(command.has("write_with_imm") && cell.op() != Op::kWriteImm,
            "--write_with_imm is for ib_write_bw and ib_write_lat");
  using Names = std::vector<std::string>;
  require_choice(command, "atomic_type",
                 cell.atomic() ? Names{"FETCH_AND_ADD", "CMP_AND_SWAP"} : Names{});
  require_choice(command, "output",
                 cell.latency() ? Names{"latency"} : Names{"bandwidth", "message_rate"});
}

std::int64_t count_flag(const PerftestCommand& command, const std::string& flag, std::int64_t min,
                        std::int64_t max, std::int64_t otherwise) {
  try {
    return command.has(flag) ? parse_integer_between(fact(command.flags, flag), min, max)
                             : otherwise;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", perftest_flag_name(flag), error.what()));
  }
}

/// perftest counts the middle of -D's seconds. The margin before it is our warm-up.
std::string run_members(const PerftestCommand& command, const Cell& cell) {
  if (!command.has("duration")) {
    const bool writes = !cell.latency() && (cell.op() == Op::kWrite || cell.op() == Op::kWriteImm);
    return fmt::format(R"("iterations": {})",
                       count_flag(command, "iters", 1, 1'000'000'000, writes ? 5000 : 1000));
  }
  const std::int64_t seconds = count_flag(command, "duration", 1, 86400, 0);
  const std::int64_t margin = count_flag(command, "margin", 0, (seconds - 1) / 2, seconds / 4);
  return fmt::format(R"({}"duration": "{}s")",
                     margin == 0 ? "" : fmt::format(R"("warmup": "{}s", )", margin),
                     seconds - 2 * margin);
}

}  // namespace

bool shapes_the_test(const std::string& flag) { return std::ranges::count(kTestFlags, flag) != 0; }

PerftestCommand accepted_command(std::vector<std::string> words) {
  if (words.empty() || !is_perftest_program(words[0])) {
    throw InputError(
        "name the test first: ib_write_bw, ib_read_bw, ib_send_bw or ib_atomic_bw, or one of them "
        "with _lat");
  }
  PerftestCommand command(words[0], {words.begin() + 1, words.end()},
                          {"db=", "label=", "testbed=", "token-file=", "emit-scenario"});
  if (!command.errors.empty()) throw InputError(joined(command.errors, "; "));
  std::vector<std::string> lacking;
  for (const auto& given : command.flags) {
    if (!is_supported(command, given.first)) lacking.push_back(perftest_flag_name(given.first));
  }
  if (!lacking.empty()) {
    throw InputError(
        fmt::format("rdmabench has nothing like perftest's {}; `rdmabench perftest --help` lists "
                    "the flags that it takes",
                    joined(lacking, ", ")));
  }
  if (command.operands.size() > 1)
    throw InputError(
        fmt::format("expected one server, not {}", printable(joined(command.operands, " and "))));
  check_combination(command);
  return command;
}

std::string scenario_for(const PerftestCommand& command, Memory client, Memory server) {
  Cell cell = command.axes(false);
  cell[Axis::kClientMemory] = static_cast<AxisValue>(client);
  cell[Axis::kServerMemory] = static_cast<AxisValue>(server);
  const Cell usual = with_defaults(cell);
  std::string size = std::to_string(usual[Axis::kSize]);
  if (command.has("all")) {
    const AxisValue packet = cell[Axis::kMtu] == kUnset ? kMtus.back() : cell[Axis::kMtu];
    size = fmt::format(R"({{"from": 2, "to": {}, "factor": 2}})",
                       usual.transport() == Transport::kUd ? packet : AxisValue{8} << 20U);
    // Under -a perftest moderates completions at every size.
    Cell smallest = cell;
    smallest[Axis::kSize] = 2;
    cell[Axis::kCqMod] = with_defaults(smallest)[Axis::kCqMod];
  }
  if (!usual.latency()) cell[Axis::kCqMod] = std::min(cell[Axis::kCqMod], usual[Axis::kTxDepth]);
  std::vector<std::string> members;
  for (const AxisInfo& row : all_axes()) {
    const std::string text = value_text(row.axis, cell[row.axis]);
    if (row.axis != Axis::kSize && cell[row.axis] == kUnset) continue;
    members.push_back(fmt::format(R"(    "{}": {})", row.name,
                                  row.axis == Axis::kSize         ? size
                                  : row.type == AxisType::kChoice ? '"' + text + '"'
                                                                  : text));
  }
  return fmt::format(
      "{{\n  \"name\": \"{}\",\n  \"run\": {{\"repetitions\": 1, {}}},\n  \"matrix\": {{\n{}\n  "
      "}}\n}}\n",
      command.program, run_members(command, cell), joined(members, ",\n"));
}

std::vector<std::string> node_words(const PerftestCommand& command) {
  std::vector<std::string> words;
  for (const auto& [theirs, ours] : kNodeFlags) {
    // rdma_cm picks the GID, in perftest too.
    if (!command.has(theirs) || (command.has("rdma_cm") && std::string_view(theirs) == "gid-index"))
      continue;
    words.emplace_back(ours);
    if (std::string_view(ours) != "--classic-verbs") words.push_back(fact(command.flags, theirs));
  }
  return words;
}

NodeOptions node_options_for(const PerftestCommand& command) {
  return node_options(Arguments(with_node_options({{"device", "NAME", ""}, {"gpu", "N", ""}}),
                                node_words(command)));
}

std::string perftest_help() {
  return R"(usage: rdmabench perftest PROGRAM [FLAG...] [SERVER]

Run one test from a perftest command line. Without SERVER, serve one.
PROGRAM is ib_write_bw, ib_read_bw, ib_send_bw or ib_atomic_bw, or one of them with _lat.
A link to rdmabench that has such a name does the same.

perftest's flags that are taken, with their long forms; any other is refused:
  the test    -a -b -c -s -n -D -f -q -m -R -T -S -t -l -Q -I -o -A --tclass --write_with_imm
              --use_hugepages --use-srq --disable_pcie_relaxed
  this end    -d -i -x -p --source_ip --bind_source_ip --use_cuda --use_cuda_dmabuf
              --use_old_post_send
  output      --report_gbits --output --out_json --out_json_file
  always so   -F -N --perform_warm_up --ipv6 --ipv6-addr, and -z beside -R

      --db FILE               Store the result in this database
      --label TEXT            A name for the stored run
      --testbed TEXT          The scope of its history (default: both hosts and devices)
      --token-file FILE       The shared token (default: RDMABENCH_TOKEN, else none)
      --emit-scenario         Print the matching scenario file, and run nothing
  -h, --help                  Print this help
)";
}

}  // namespace rdmabench
