#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traffic/worker.hpp"
#include "verbs/cm.hpp"

/// What the two ends tell each other. docs/architecture.md has the order of the messages.
namespace rdmabench {

/// Raised with any change that an older peer would misread.
constexpr int kProtocolVersion = 1;
constexpr std::uint16_t kDefaultPort = 18600;

/// One repetition, as the client describes it to both ends.
struct RepetitionSpec {
  Cell cell;
  bool verify = true;
  bool reuse = false;  ///< keep the last repetition's QPs
  std::uint64_t salt = 0;
  std::int64_t timeout_ns = 0;
  std::vector<unsigned> taken_cpus;  ///< the client's, when the server shares its node
};

/// What an end has made ready for a job, and what its peer must know of it.
struct QpInfo {
  std::string fabric;
  std::uint32_t port_mtu = 0;
  std::uint32_t reads_in_flight = 0;
  bool software = false;
  PortAddress port;
  std::uint16_t cm_port = 0;
  std::vector<std::uint32_t> qps;  ///< the data QPs, then each thread's credit line
  RemoteMemory target_area;
  std::vector<RemoteMemory> credit_inboxes;
  std::uint32_t credit_window = 0;
};

/// How an end's QPs turned out.
struct ConnectResult {
  EffectivePath effective;
  Facts method;
};

/// An end's account of one step.
struct EndReport {
  TrafficStats stats;
  Counters counters;
  std::vector<std::uint64_t> sent;  ///< on each QP since the job began; for atomics only
  bool pinned = true;
};

}  // namespace rdmabench
