#include "system/counters.hpp"

#include <charconv>
#include <filesystem>

#include "system/file.hpp"

namespace rdmabench {
namespace {

std::optional<std::uint64_t> read_counter(const std::string& path) {
  const std::string text = read_attribute(path).value_or("");
  std::uint64_t value = 0;
  const bool good =
      std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
  return good ? std::optional(value) : std::nullopt;
}

}  // namespace

Counters read_counters(const std::string& port_directory) {
  Counters counters;
  for (const char* group : {"/counters", "/hw_counters"}) {
    std::error_code absent;
    for (std::filesystem::directory_iterator file(port_directory + group, absent), end; file != end;
         file.increment(absent)) {
      if (const auto value = read_counter(file->path())) counters[file->path().filename()] = *value;
    }
  }
  return counters;
}

Counters counter_deltas(const Counters& before, const Counters& after) {
  constexpr std::uint64_t kWrap = std::uint64_t{1} << 32U;
  Counters changes;
  for (const auto& [name, now] : after) {
    const auto then = before.find(name);
    if (then == before.end() || then->second == now) continue;
    if (now > then->second) {
      changes[name] = now - then->second;
    } else if (then->second >= kWrap / 2 && then->second < kWrap) {
      changes[name] = now + kWrap - then->second;
    }  // otherwise someone reset it, and the change is unknown
  }
  return changes;
}

std::uint64_t packets_received(const std::string& port_directory) {
  return read_counter(port_directory + "/counters/port_rcv_packets").value_or(0) +
         read_counter(port_directory + "/hw_counters/rcvd_pkts").value_or(0);
}

}  // namespace rdmabench
