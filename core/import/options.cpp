#include "import/options.hpp"

#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "model/pcie.hpp"

namespace rdmabench {
namespace {

LogUnit parse_log_unit(std::string_view text) {
  const std::string_view stem = trimmed(text.substr(0, text.find('/')));
  const std::string name = lowered(stem);
  if (stem == "Gb" || stem == "gb" || name == "gbps" || name == "gbit") return LogUnit::kGbps;
  if (stem == "MB" || name == "mib") return LogUnit::kMibps;
  if (name == "mpps") return LogUnit::kMpps;
  if (name == "us" || name == "usec" || name == "µs") return LogUnit::kMicroseconds;
  throw InputError(fmt::format(
      "\"{}\" is not one of perftest's units; choose from Gb/s, MiB/s, Mpps, us", printable(text)));
}

double above_zero(double value) {
  if (value <= 0) throw InputError("it must be above 0");
  return value;
}

std::string link_rate_fact(std::string_view text) {
  const bool short_form = text.ends_with('G') || text.ends_with('g');  // as in 400G
  return fmt::format("{:g} Gb/s",
                     above_zero(parse_gbps(text.substr(0, text.size() - (short_form ? 1 : 0)))));
}

std::string pcie_fact(std::string_view text) { return parse_pcie_link(text).text(); }

std::string payload_fact(std::string_view text) {
  return std::to_string(parse_integer_between(text, 128, 4096));
}

std::string fabric_fact(std::string_view text) {
  if (same_name(text, "ib") || same_name(text, "infiniband"))
    return std::string(name_of(Fabric::kInfiniBand));
  if (same_name(text, "roce")) return std::string(name_of(Fabric::kRoce));
  throw InputError("choose from RoCE, InfiniBand");
}

struct SettableFact {
  std::string_view name;
  std::string (*parse)(std::string_view);
};

constexpr std::array<SettableFact, 5> kSettableFacts{{{"link_rate", link_rate_fact},
                                                      {"fabric", fabric_fact},
                                                      {"gpu_pcie", pcie_fact},
                                                      {"nic_pcie", pcie_fact},
                                                      {"pcie_mps", payload_fact}}};

}  // namespace

bool ImportOptions::set(std::string_view key, std::string_view value) {
  for (const auto& [name, parse] : kSettableFacts) {
    const std::string bare(name);
    const bool both = same_name(key, name);
    const bool at_client = both || same_name(key, "client_" + bare);
    const bool at_server = both || same_name(key, "server_" + bare);
    if (at_client) client[bare] = parse(value);
    if (at_server) server[bare] = parse(value);
    if (at_client || at_server) return true;
  }
  if (same_name(key, "started")) {
    started = parse_timestamp(value);
  } else if (same_name(key, "unit")) {
    unit = parse_log_unit(value);
  } else if (same_name(key, "cpu_mhz")) {
    cpu_mhz = above_zero(parse_number(value));
  } else {
    return false;
  }
  return true;
}

std::vector<std::string> ImportOptions::keys() {
  std::vector<std::string> names{"started", "unit", "cpu_mhz"};
  for (const SettableFact& row : kSettableFacts) names.emplace_back(row.name);
  return names;
}

void ImportOptions::fill_environment(Run& run) const {
  run.client.insert(client.begin(), client.end());
  run.server.insert(server.begin(), server.end());
  for (const auto& [name, value] : tags) run.tags[name] = value;
}

}  // namespace rdmabench
