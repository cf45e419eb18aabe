#pragma once

#include <string>

#include "model/result.hpp"

/// A port's counters, from its sysfs directory. Devices differ, so this reads whatever exists.
namespace rdmabench {

Counters read_counters(const std::string& port_directory);

/// The increase of each counter that changed, allowing for 32-bit counters that wrapped.
Counters counter_deltas(const Counters& before, const Counters& after);

/// Packets that the port has received, or 0 if it has no such counter.
std::uint64_t packets_received(const std::string& port_directory);

}  // namespace rdmabench
