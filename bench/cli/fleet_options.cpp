#include "cli/fleet_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "cli/node_options.hpp"
#include "fleet/copy.hpp"
#include "fleet/names.hpp"
#include "model/fleet_tags.hpp"
#include "protocol/secrets.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxForAllPairs = 2048;
constexpr std::string_view kServerLabels =
    "app.kubernetes.io/name=rdmabench,app.kubernetes.io/component=server";

/// Those that can be the same on every node.
std::vector<Option> options_for_every_node() {
  std::vector<Option> options = with_node_options({});
  std::erase_if(options, [](const Option& option) {
    return option.name == "token-file" || option.name == "source";
  });
  return options;
}

/// The first choice is the default.
std::string one_of(const Arguments& arguments, std::string_view option,
                   const std::vector<std::string>& choices) {
  const std::string given = arguments.text(option, choices[0]);
  for (const std::string& choice : choices) {
    if (same_name(given, choice)) return choice;
  }
  throw InputError(fmt::format("--{}: there is no \"{}\"; {}", option, printable(given),
                               spelling_hint(given, choices)));
}

void refuse_options(const Arguments& arguments, std::initializer_list<const char*> names,
                    std::string_view because) {
  for (const char* name : names) {
    if (arguments.has(name)) throw InputError(fmt::format("--{} {}", name, because));
  }
}

std::size_t count_option(const Arguments& arguments, std::string_view name, std::int64_t min,
                         std::size_t otherwise) {
  const auto parser = [&](std::string_view text) {
    return static_cast<std::size_t>(parse_integer_between(text, min, INT32_MAX));
  };
  return arguments.parsed(name, parser).value_or(otherwise);
}

/// A bare number is in seconds, as for `run --wait`.
Nanoseconds parse_patience(std::string_view text) {
  const bool bare = text.find_first_not_of("0123456789.") == std::string_view::npos;
  return parse_duration(std::string(text) + (bare ? "s" : ""));
}

/// All values of a list option together, where `@FILE` stands for a file's text.
template <class Parser>
auto parsed_list(const Arguments& arguments, std::string_view name, Parser parser) {
  return arguments.parsed(name, [&](std::string_view /*the last one*/) {
    std::string list;
    for (const std::string& value : arguments.all(name))
      list += to_utf8(value.starts_with('@') ? read_file(value.substr(1)) : value) + "\n";
    return parser(list);
  });
}

std::string launcher_name(const Arguments& arguments) {
  if (!arguments.has("launcher") && in_slurm_allocation()) return "slurm";
  return one_of(arguments, "launcher", {"ssh", "slurm", "kubernetes"});
}

std::vector<Round> pattern_rounds(const Arguments& arguments, std::size_t nodes) {
  if (nodes < 2) throw InputError("a fleet needs two nodes or more; on one, use `rdmabench run`");
  const std::string pattern = one_of(arguments, "pattern", {"sample", "ring", "all-pairs"});
  if (pattern == "sample") {
    return rounds_of_sample(nodes, count_option(arguments, "cover", 1, 4),
                            count_option(arguments, "seed", 0, 0));
  }
  refuse_options(arguments, {"cover", "seed"}, "is for --pattern sample");
  if (pattern == "ring") return rounds_of_ring(nodes);
  if (nodes > kMaxForAllPairs) {
    throw InputError(
        fmt::format("all pairs of {} nodes are too many; use --pattern sample", nodes));
  }
  return rounds_of_all_pairs(nodes);
}

std::vector<std::string> chosen_rails(const Arguments& arguments,
                                      const std::vector<std::string>& served_rails) {
  if (!served_rails.empty() && !arguments.has("rails") && !arguments.has("device"))
    return served_rails;
  if (arguments.has("rails"))
    refuse_options(arguments, {"device"}, "and --rails contradict each other");
  auto rails = parsed_list(arguments, "rails", expand_names)
                   .value_or(std::vector{to_utf8(arguments.text("device"))});
  for (const std::string& rail : rails) {
    if (!served_rails.empty() && std::ranges::count(served_rails, rail) == 0) {
      throw InputError(
          fmt::format("the servers do not serve a rail {}; add it to the chart's `rails`", rail));
    }
  }
  return rails;
}

void plan_given_pairs(FleetPlan& plan,
                      const std::vector<std::pair<std::string, std::string>>& given) {
  std::map<std::string, std::size_t> places;
  const auto place_of = [&](const std::string& node) {
    const auto [entry, fresh] = places.emplace(node, places.size());
    if (fresh) plan.nodes.push_back(node);
    return entry->second;
  };
  std::vector<NodePair> pairs;
  pairs.reserve(given.size());
  for (const auto& [client, server] : given) pairs.push_back({place_of(client), place_of(server)});
  plan.rounds = rounds_of_pairs(pairs);
}

Facts fleet_tags(const Arguments& arguments) {
  Facts tags;
  for (const std::string& given : arguments.all("tag")) {
    const std::string tag = to_utf8(given);
    const std::string key = tag.substr(0, tag.find('='));
    if (key.empty() || key == tag)
      throw InputError(fmt::format("--tag {}: expected KEY=VALUE", tag));
    if (key == kFleetTag || key == kRailTag || key == kUnreachableTag)
      throw InputError(fmt::format("--tag {}: fleet sets that tag itself; see --id", tag));
    tags[key] = tag.substr(key.size() + 1);
  }
  std::string now = format_timestamp(std::chrono::system_clock::now());
  std::erase_if(now, [](char c) { return c == '-' || c == ':'; });
  const std::string id = to_utf8(arguments.text("id", now + "-" + random_hex().substr(0, 4)));
  if (id.empty() || same_name(id, "latest"))
    throw InputError(R"(--id: it can be neither empty nor "latest")");
  tags[kFleetTag] = id;
  return tags;
}

}  // namespace

std::vector<Option> fleet_options() {
  std::vector<Option> options{
      {"hosts", "LIST", "The nodes, as node[01-64] or @FILE (default: the scheduler's)"},
      {"pattern", "NAME", "sample (the default), ring or all-pairs"},
      {"cover", "K", "In a sample, each node has this many peers (default 4)"},
      {"seed", "N", "Draws another sample (default 0)"},
      {"pairs", "LIST", "Just these pairs, as CLIENT:SERVER,... or @FILE"},
      {"rails", "LIST", "Devices or interfaces to measure in turn, as mlx5_[0-7]"},
      {"parallel", "N", "The most pairs at once (default: the whole round)"},
      {"dry-run", "", "Print the plan, and start nothing"},
      {"launcher", "NAME", "ssh, slurm or kubernetes (default: slurm in an allocation, else ssh)"},
      {"launcher-option", "WORD", "One more word for ssh, srun or kubectl; may be repeated"},
      {"program", "PATH", "rdmabench on the nodes (default: this path, else on their PATH)"},
      {"copy", "", "SSH: copy this program to the nodes that lack it"},
      {"copy-from", "TARBALL", "SSH: copy the one in this release, as for another architecture"},
      {"timeout", "TIME", "For a node to start, and for its silence (default 30s)"},
      {"address", "NAME", "How one node reaches another, such as {node} or {node}-mgmt"},
      {"port", "N", "The servers' TCP port (default: a free one)", 'p'},
      {"namespace", "NAME", "Kubernetes: where the servers' pods are (default: kubectl's)"},
      {"selector", "LABELS", "Kubernetes: their labels (default: the Helm chart's)"},
      {"wait", "TIME", "Kubernetes: wait this long for all of them to be ready"},
      {"id", "TEXT", "The sweep's name, stored as the tag fleet=TEXT (default: the time)"},
      {"label", "TEXT", "A name for each pair's run"},
      {"tag", "KEY=VALUE", "Stored with each pair's run; may be repeated"},
      kSetOption,
      kWhereOption,
      {"threshold", "PERCENT", "Worse than the fleet by more than this is slow (default 10)"},
      {"show", "ID", "Measure nothing; judge this stored sweep, or the latest"},
      {"agent", "", "Be one end of a pair; this is what the launcher starts"}};
  const std::vector<Option> shared = options_for_every_node();
  options.insert(options.end(), shared.begin(), shared.end());
  return options;
}

std::unique_ptr<Launcher> chosen_launcher(const Arguments& arguments) {
  LauncherOptions options;
  options.program = arguments.text("program");
  options.extra_arguments = arguments.all("launcher-option");
  const std::string name = launcher_name(arguments);
  if (name != "ssh") refuse_options(arguments, {"copy", "copy-from"}, "is for --launcher ssh");
  if (arguments.has("copy") || arguments.has("copy-from")) {
    refuse_options(arguments, {"program"}, "and --copy contradict each other");
    options.copy_source = program_to_copy(arguments.text("copy-from"));
  }
  if (name == "kubernetes") {
    refuse_options(arguments, {"address", "port"},
                   "is not for Kubernetes, where the servers run already");
    PodSearch search;
    search.name_space = arguments.text("namespace");
    search.selector = arguments.text("selector", kServerLabels);
    search.wait = arguments.parsed("wait", parse_patience).value_or(Nanoseconds());
    search.log = print_note;
    return kubernetes_launcher(options, search);
  }
  refuse_options(arguments, {"namespace", "selector", "wait"}, "is for --launcher kubernetes");
  if (name == "ssh") return ssh_launcher(options);
  // srun would ask for an allocation of its own for each end.
  if (!in_slurm_allocation() && !arguments.has("dry-run"))
    throw InputError("--launcher slurm works inside an allocation; start it with sbatch or salloc");
  return slurm_launcher(options);
}

FleetPlan fleet_plan(const Arguments& arguments, const Launcher& launcher) {
  FleetPlan plan;
  plan.rails = chosen_rails(arguments, launcher.running_server_rails());
  if (const auto pairs = parsed_list(arguments, "pairs", expand_pairs)) {
    refuse_options(arguments, {"hosts", "pattern", "cover", "seed"},
                   "and --pairs contradict each other");
    plan_given_pairs(plan, *pairs);
  } else {
    const auto hosts = parsed_list(arguments, "hosts", expand_names);
    plan.nodes = hosts ? *hosts : launcher.nodes();
    plan.rounds = pattern_rounds(arguments, plan.nodes.size());
  }
  std::map<std::string, std::string> spellings;
  for (const std::string& node : plan.nodes) {
    if (const auto [first, fresh] = spellings.emplace(node_name(node), node); !fresh)
      throw InputError(fmt::format("{} and {} are the same node", first->second, node));
  }
  return plan;
}

PairSettings pair_settings(const Arguments& arguments) {
  PairSettings settings;
  settings.plan = planned_run(arguments);
  settings.plan.label = name_option(arguments, "label");
  settings.plan.tags = fleet_tags(arguments);
  std::vector<Option> forwarded = options_for_every_node();
  forwarded.push_back({"gpu", "", ""});
  // A wrong value is found now, and not on every node. But their CPUs need not be ours.
  Arguments checked({}, {});
  for (const Option& option : forwarded) {
    const std::string name(option.name);
    if (!arguments.has(name)) continue;
    settings.plan.options[name] = arguments.text(name);
    if (name != "cpus") checked.set_default(name, arguments.text(name));
  }
  node_options(checked);
  arguments.parsed("cpus", parse_cpu_list);

  settings.token = random_hex();
  settings.address = arguments.text("address");
  settings.port = arguments.parsed("port", parse_port).value_or(0);
  settings.timeout = arguments.parsed("timeout", parse_patience).value_or(std::chrono::seconds(30));
  if (settings.timeout < std::chrono::seconds(2))
    throw InputError("--timeout: nodes report twice a second, so give at least 2s");
  return settings;
}

std::size_t parallel_pairs(const Arguments& arguments) {
  return count_option(arguments, "parallel", 1, INT32_MAX);
}

}  // namespace rdmabench
