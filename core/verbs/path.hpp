#pragma once

#include <cstdint>

#include "verbs/device.hpp"

/// Taking a QP from INIT to RTS. Both ways to connect end here, so they apply the same settings.
namespace rdmabench {

/// What both ends have agreed to ask of every path.
struct PathSettings {
  std::uint32_t mtu = 0;  ///< an upper bound: a path that offers less keeps its own
  AxisValue tos = kUnset;
  AxisValue sl = kUnset;
  std::uint8_t reads_in_flight = 0;
  std::uint8_t ack_timeout = 0;  ///< 4.096 µs times 2 to this power
};

/// The way to one remote QP.
struct QpPath {
  ibv_ah_attr ah{};
  std::uint32_t mtu = 0;
  std::uint16_t pkey_index = 0;
  std::uint32_t remote_qpn = 0;
  std::uint32_t send_psn = 0;
  std::uint32_t receive_psn = 0;
};

/// What `connect: verbs` exchanges in place of rdma_cm's handshake, beside the QP numbers.
struct PortAddress {
  std::uint16_t lid = 0;
  Address::Bytes gid{};
  std::uint32_t psn = 0;
};

QpPath path_from_addresses(const Device& device, const PortAddress& ours, const PortAddress& theirs,
                           std::uint32_t remote_qpn, const PathSettings& settings);

void modify_qp_to_init(const Device& device, ibv_qp* qp, std::uint16_t pkey_index = 0);

/// Applies the wishes to `path`, and the path to the QP.
void modify_qp_to_rts(const Device& device, ibv_qp* qp, QpPath& path, const PathSettings& settings);

struct QueriedPath {
  EffectivePath effective;
  int gid_index = -1;
};

/// Asks the QP what it really uses. A UD QP has no path of its own, so there it is `path`.
QueriedPath query_path(const Device& device, ibv_qp* qp, const QpPath& path);

}  // namespace rdmabench
