#include "import/perftest/command_line.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

/// The flags of perftest 26.04. `=` marks a value, and a letter follows a slash. All are here, so
/// that an abbreviation means what it means to perftest, and a value is never taken for the server.
constexpr std::string_view kPerftestFlags =
    "port=/p ib-dev=/d ib-port=/i mtu=/m size=/s iters=/n tx-depth=/t qp-timeout=/u sl=/S "
    "gid-index=/x all/a CPU-freq/F connection=/c qp=/q events/e vector=/X inline_size=/I outs=/o "
    "mcg/g comm_rdma_cm/z rdma_cm/R tos=/T hop_limit=/L help/h MGID=/M rx-depth=/r bidirectional/b "
    "cq-mod=/Q noPeak/N version/V report-cycles/C report-histogram/H report-unsorted/U "
    "atomic_type=/A dualport/O post_list=/l duration=/D margin=/f source_ip=/j limit_bw=/w "
    "limit_msgrate=/y report-counters=/W force-link= run_infinitely report_gbits use-srq no_lock "
    "use-null-mr report-both reversed pkey_index= burst_size= typical_pkt_size= rate_limit= "
    "rate_limit_type= rate_units= output= cpu_util out_json out_json_file= latency_gap= "
    "flow_label= retry_count= dont_xchg_versions payload_file_path= use_cuda= use_cuda_bus_id= "
    "use_cuda_dmabuf use_cuda_pcie_mapping use_data_direct cuda_mem_type= use_musa= "
    "use_musa_bus_id= use_musa_dmabuf use_rocm= use_rocm_dmabuf use_neuron= use_neuron_dmabuf "
    "use_hl= use_mlu= use_mlu_dmabuf use_opencl= opencl_platform_id= use_ib_dm_dmabuf= gpu_touch= "
    "mmap= mmap-offset= ipv6 ipv6-addr report-per-port odp use_hugepages use_old_post_send "
    "mr_per_qp dlid= tclass= wait_destroy= flows= flows_burst= perform_warm_up recv_post_list= "
    "log_dci_streams= log_active_dci_streams= disable_pcie_relaxed use_ooo congest_type= "
    "bind_source_ip= write_with_imm send_with_imm no_enhanced_reorder unsolicited_write "
    "connectionless cqe_poll= tph_mem= cpu_id= ph= disable_dynamic_polling data_validation "
    "pin_cores= numa_node= disable_numa";

struct PerftestFlag {
  std::string name;
  bool valued = false;
  char letter = '\0';
};

PerftestFlag flag_from(const std::string& entry) {
  const auto slash = entry.find('/');
  return {entry.substr(0, entry.find_first_of("=/")), entry.find('=') != std::string::npos,
          slash == std::string::npos ? '\0' : entry[slash + 1]};
}

const std::vector<PerftestFlag>& perftest_flags() {
  static const std::vector<PerftestFlag> table = [] {
    const std::vector<std::string> entries = split(kPerftestFlags, ' ');
    std::vector<PerftestFlag> all(entries.size());
    std::ranges::transform(entries, all.begin(), flag_from);
    return all;
  }();
  return table;
}

constexpr std::array<std::pair<std::string_view, Axis>, 12> kValuedAxes{{
    {"size", Axis::kSize},
    {"qp", Axis::kQps},
    {"mtu", Axis::kMtu},
    {"tclass", Axis::kTos},
    {"tos", Axis::kTos},
    {"sl", Axis::kSl},
    {"connection", Axis::kTransport},
    {"tx-depth", Axis::kTxDepth},
    {"post_list", Axis::kPostList},
    {"cq-mod", Axis::kCqMod},
    {"inline_size", Axis::kInline},
    {"outs", Axis::kOutstanding},
}};

constexpr std::string_view kFlagsWithoutAxis =
    "events mcg rx-depth dualport use-null-mr reversed burst_size rate_limit latency_gap "
    "flow_label "
    "use_data_direct use_cuda_pcie_mapping gpu_touch odp mr_per_qp flows recv_post_list use_ooo "
    "congest_type send_with_imm unsolicited_write connectionless tph_mem data_validation";

/// Takes a flag's name, such as `cuda_device` or `use-hip`.
bool names_an_accelerator(std::string name) {
  constexpr std::array kStems{"gpu",     "cuda",   "nvidia",     "rocm",   "musa",
                              "neuron",  "habana", "gaudi",      "opencl", "dmabuf",
                              "dma_buf", "gdr",    "level_zero", "ascend"};
  // These are too short to look for inside other words.
  constexpr std::array kWords{"hip", "hsa", "ze",  "xpu",  "npu",  "mlu", "hpu",
                              "tpu", "dcu", "hbm", "vram", "maca", "sycl"};
  name = lowered(name);
  std::ranges::replace(name, '-', '_');
  const std::vector<std::string> words = split(name, '_');
  return std::ranges::any_of(
             kStems, [&](const char* stem) { return name.find(stem) != std::string::npos; }) ||
         std::ranges::any_of(
             kWords, [&](const char* word) { return std::ranges::count(words, word) != 0; });
}

/// `next` is the word after the flag. A number there is taken for its value.
PerftestCommand::Flag unknown_flag(std::string_view word, const char* next) {
  word.remove_prefix(2);
  if (const auto equals = word.find('='); equals != std::string_view::npos)
    return {std::string(word.substr(0, equals)), std::string(word.substr(equals + 1))};
  const bool valued = next != nullptr && std::string_view(next).find_first_not_of("0123456789") ==
                                             std::string_view::npos;
  return {std::string(word), valued ? next : ""};
}

Op op_of(const PerftestCommand& command) {
  const std::string verb = split(command.program, '_').at(1);
  if (verb == "write") return command.has("write_with_imm") ? Op::kWriteImm : Op::kWrite;
  if (verb == "atomic") {
    const bool swaps = same_name(fact(command.flags, "atomic_type"), "CMP_AND_SWAP");
    return swaps ? Op::kCmpSwap : Op::kFetchAdd;
  }
  return verb == "read" ? Op::kRead : Op::kSend;
}

/// Before 2020 `--use_cuda` took no value.
void give_cuda_a_value(std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool valued = i + 1 < words.size() &&
                        (words[i + 1].find_first_not_of("0123456789") == std::string::npos ||
                         words[i + 1].starts_with('$'));
    if (words[i] == "--use_cuda" && !valued) words[i] += "=0";
  }
}

/// What getopt_long wants. It points into the flags that it is given.
struct GetoptTables {
  std::vector<option> known;
  std::string letters = "-:";  ///< operands come in their places, and nothing is printed

  void add(const std::vector<PerftestFlag>& flags) {
    constexpr int kFirstLongCode = 256;
    for (const PerftestFlag& flag : flags) {
      const int code =
          flag.letter != '\0' ? flag.letter : kFirstLongCode + static_cast<int>(known.size());
      known.push_back(
          {flag.name.c_str(), flag.valued ? required_argument : no_argument, nullptr, code});
      if (flag.letter != '\0') letters.append(1, flag.letter).append(flag.valued ? ":" : "");
    }
  }

  /// Empty if no flag has this code.
  [[nodiscard]] std::string name_of(int code) const {
    const auto flag = std::ranges::find(known, code, &option::val);
    return flag == known.end() || flag->name == nullptr ? "" : flag->name;
  }
};

std::string flag_error_text(const std::string& flag, bool lacks_value, const std::string& word) {
  if (!flag.empty())
    return perftest_flag_name(flag) + (lacks_value ? " needs a value" : " takes no value");
  return printable(to_utf8(optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : word)) +
         " is not a flag of perftest, or is short for several";
}

}  // namespace

bool is_perftest_program(std::string_view name) {
  constexpr std::array kStems{"ib_write_", "ib_read_", "ib_send_", "ib_atomic_"};
  return std::ranges::any_of(kStems, [&](std::string_view stem) {
    return name.starts_with(stem) &&
           (name.substr(stem.size()) == "bw" || name.substr(stem.size()) == "lat");
  });
}

PerftestCommand::PerftestCommand(std::string_view name, std::vector<std::string> words,
                                 const std::vector<std::string>& more)
    : program(name) {
  std::vector<PerftestFlag> extra(more.size());
  std::ranges::transform(more, extra.begin(), flag_from);
  GetoptTables tables;
  tables.add(perftest_flags());
  tables.add(extra);
  tables.known.push_back({});

  give_cuda_a_value(words);
  std::vector<char*> argv{program.data()};
  for (std::string& word : words) argv.push_back(word.data());
  const auto count = static_cast<int>(argv.size());
  argv.push_back(nullptr);
  optind = 0;
  for (int code = 0; (code = getopt_long(count, argv.data(), tables.letters.c_str(),
                                         tables.known.data(), nullptr)) != -1;) {
    if (code == 1) {
      operands.emplace_back(optarg);
    } else if (code == '?' || code == ':') {
      const std::string word = argv[static_cast<std::size_t>(optind - 1)];
      errors.push_back(flag_error_text(tables.name_of(optopt), code == ':', word));
      if (optopt != 0 || !word.starts_with("--")) continue;
      const Flag& flag =
          unknown_flags.emplace_back(unknown_flag(word, argv[static_cast<std::size_t>(optind)]));
      if (!flag.value.empty() && word.find('=') == std::string::npos) ++optind;
    } else {
      flags[tables.name_of(code)] = optarg != nullptr ? optarg : "";
    }
  }
  operands.insert(operands.end(), argv.begin() + std::min(optind, count), argv.end() - 1);
}

Memory PerftestCommand::memory() const {
  for (const char* flag : {"use_rocm", "use_musa", "use_musa_bus_id", "use_neuron", "use_hl",
                           "use_mlu", "use_opencl", "use_ib_dm_dmabuf", "mmap"}) {
    if (has(flag)) return Memory::kOther;
  }
  if (!has("use_cuda") && !has("use_cuda_bus_id")) return Memory::kHost;
  if (has("cuda_mem_type") && fact(flags, "cuda_mem_type") != "0") return Memory::kOther;
  return has("use_cuda_dmabuf") ? Memory::kDmabuf : Memory::kPeermem;
}

std::optional<PerftestCommand::Flag> PerftestCommand::foreign_gpu_flag() const {
  if (memory() != Memory::kHost) return std::nullopt;
  // A fork's `--gpu` or `--cuda` reads as short for one of perftest's own flags.
  std::vector<Flag> all = unknown_flags;
  for (const auto& [name, value] : flags) all.push_back({name, value});
  const auto found = std::ranges::find_if(all, names_an_accelerator, &Flag::name);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

std::string PerftestCommand::port_suffix() const {
  const std::string port = fact(flags, "ib-port");
  return port.empty() || port == "1" || port.starts_with('$') ? "" : ":" + port;
}

std::string PerftestCommand::flags_without_axis() const {
  static const std::vector<std::string> known = split(kFlagsWithoutAxis, ' ');
  std::vector<std::string> found;
  for (const std::string& name : known) {
    if (has(name)) found.push_back("--" + name);
  }
  for (const Flag& flag : unknown_flags) found.push_back("--" + flag.name);
  return joined(found, " ");
}

Cell PerftestCommand::axes(bool lenient) const {
  Cell cell;
  cell[Axis::kOp] = static_cast<AxisValue>(op_of(*this));
  cell[Axis::kKind] =
      static_cast<AxisValue>(program.ends_with("lat") ? Kind::kLatency : Kind::kBandwidth);
  cell[Axis::kConnect] =
      static_cast<AxisValue>(has("rdma_cm") ? Connect::kRdmaCm : Connect::kVerbs);
  if (has("bidirectional")) cell[Axis::kBidirectional] = 1;
  if (has("use-srq")) cell[Axis::kSrq] = 1;
  if (has("use_hugepages")) cell[Axis::kHugepages] = 1;
  if (has("disable_pcie_relaxed")) cell[Axis::kRelaxedOrdering] = 0;
  for (const auto& [flag, axis] : kValuedAxes) {
    const auto given = flags.find(std::string(flag));
    if (given == flags.end()) continue;
    try {
      cell[axis] = (lenient ? parse_stored_value : parse_value)(axis, given->second);
    } catch (const InputError& error) {
      if (!lenient)
        throw InputError(fmt::format("{}: {}", perftest_flag_name(given->first), error.what()));
    }
  }
  return cell;
}

std::string perftest_flag_name(const std::string& flag) {
  const auto known = std::ranges::find(perftest_flags(), flag, &PerftestFlag::name);
  if (known == perftest_flags().end() || known->letter == '\0') return "--" + flag;
  return fmt::format("-{} (--{})", known->letter, flag);
}

}  // namespace rdmabench
