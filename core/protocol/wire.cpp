#include "protocol/wire.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/version.hpp"

namespace rdmabench {

namespace {

/// Each of these lists a structure's members with their keys, which protocol 1 fixes.
void members(auto& visit, PortAddress& port) {
  visit("lid", port.lid);
  visit("gid", port.gid);
  visit("psn", port.psn);
}

void members(auto& visit, RemoteMemory& memory) {
  visit("address", memory.address);
  visit("key", memory.rkey);
}

void members(auto& visit, TrafficStats& stats) {
  visit("seconds", stats.seconds);
  visit("sent", stats.sent);
  visit("received", stats.received);
  visit("least_lane", stats.min_per_qp);
  visit("most_lane", stats.max_per_qp);
  visit("slices", stats.slices);
  visit("user_pct", stats.user_pct);
  visit("system_pct", stats.system_pct);
}

void members(auto& visit, RepetitionSpec& spec) {
  visit("cell", spec.cell);
  visit("verify", spec.verify);
  visit("reuse", spec.reuse);
  visit("salt", spec.salt);
  visit("timeout_ns", spec.timeout_ns);
  visit("taken_cpus", spec.taken_cpus);
}

void members(auto& visit, QpInfo& info) {
  visit("fabric", info.fabric);
  visit("port_mtu", info.port_mtu);
  visit("reads_in_flight", info.reads_in_flight);
  visit("software", info.software);
  visit("port", info.port);
  visit("cm_port", info.cm_port);
  visit("qps", info.qps);
  visit("far_area", info.target_area);
  visit("credit_inboxes", info.credit_inboxes);
  visit("credit_window", info.credit_window);
}

void members(auto& visit, ConnectResult& result) {
  visit("effective", result.effective);
  visit("method", result.method);
}

void members(auto& visit, EndReport& report) {
  visit("tally", report.stats);
  visit("counters", report.counters);
  visit("sent", report.sent);
  visit("pinned", report.pinned);
}

}  // namespace

#define RDMABENCH_WIRE(Type)                                                               \
  void to_json(Json& json, const Type& value) {                                            \
    Type copy = value;                                                                     \
    const auto write = [&](const char* key, const auto& member) { json[key] = member; };   \
    members(write, copy);                                                                  \
  }                                                                                        \
  void from_json(const Json& json, std::add_lvalue_reference_t<Type> value) {              \
    const auto read = [&](const char* key, auto& member) { json.at(key).get_to(member); }; \
    members(read, value);                                                                  \
  }

RDMABENCH_WIRE(PortAddress)
RDMABENCH_WIRE(RemoteMemory)
RDMABENCH_WIRE(TrafficStats)
RDMABENCH_WIRE(RepetitionSpec)
RDMABENCH_WIRE(QpInfo)
RDMABENCH_WIRE(ConnectResult)
RDMABENCH_WIRE(EndReport)

void to_json(Json& json, const PhaseSpec& value) {
  json = {{"duration_ns", value.duration.count()},
          {"iterations", value.iterations},
          {"measured", value.measured}};
}

void from_json(const Json& json, PhaseSpec& value) {
  value = {Nanoseconds(json.at("duration_ns").get<std::int64_t>()), json.at("iterations"),
           json.at("measured")};
}

Json greeting() {
  return {{"type", "hello"}, {"protocol", kProtocolVersion}, {"version", kVersion}};
}

std::string protocol_mismatch(const Json& greeting, End theirs) {
  const Json protocol = greeting.value("protocol", Json());
  if (protocol == kProtocolVersion) return "";
  const Json version = greeting.value("version", Json());
  return fmt::format(
      "the {} speaks protocol {} (rdmabench {}) and the {} protocol {} (rdmabench {}); install the "
      "same release at both ends",
      name_of(theirs), json_text(protocol).substr(0, 32),
      version.is_string() ? printable(version.get<std::string>().substr(0, 32)) : "unknown",
      name_of(other(theirs)), kProtocolVersion, kVersion);
}

}  // namespace rdmabench
