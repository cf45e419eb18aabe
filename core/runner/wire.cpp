#include "runner/wire.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "model/version.hpp"

// The library's own macro is written for nlohmann::json alone, and ours keeps its keys in order.
#define RDMABENCH_WIRE(Type, ...)                                                                  \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {                               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                       \
  }                                                                                                \
  void from_json(const Json& nlohmann_json_j, std::add_lvalue_reference_t<Type> nlohmann_json_t) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))                     \
  }

namespace rdmabench {

RDMABENCH_WIRE(PortAddress, lid, gid, psn)
RDMABENCH_WIRE(RemoteMemory, address, key)
RDMABENCH_WIRE(Tally, seconds, sent, received, least_lane, most_lane, slices, user_pct, system_pct)
RDMABENCH_WIRE(Job, cell, verify, reuse, salt, timeout_ns, taken_cpus)
RDMABENCH_WIRE(Offer, fabric, port_mtu, reads_in_flight, software, port, cm_port, qps, far_area,
               credit_inboxes, credit_window)
RDMABENCH_WIRE(Outcome, effective, method)
RDMABENCH_WIRE(Account, tally, counters, sent, pinned)

void to_json(Json& json, const Order& value) {
  json = {{"duration_ns", value.duration.count()},
          {"iterations", value.iterations},
          {"measured", value.measured}};
}

void from_json(const Json& json, Order& value) {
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
      name_of(theirs), dumped(protocol).substr(0, 32),
      version.is_string() ? printable(version.get<std::string>().substr(0, 32)) : "unknown",
      name_of(other(theirs)), kProtocolVersion, kVersion);
}

}  // namespace rdmabench
