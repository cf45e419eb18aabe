#pragma once

#include <optional>
#include <string>
#include <vector>

#include "system/pci.hpp"

/// The ways between PCI devices. Results point into the chains that they came from.
namespace rdmabench {

/// As in `nvidia-smi topo -m`, nearest first. Between two roots without NUMA nodes it is unknown.
enum class PciDistance { kPix, kPxb, kPhb, kNode, kUnknown, kSys };

std::string name_of(PciDistance distance);
PciDistance pci_distance(const PciChain& a, const PciChain& b);

/// How many functions, from the root down, lie above both.
std::size_t shared_bridges(const PciChain& a, const PciChain& b);
/// The bridges that traffic between the two passes, up to where it turns round.
std::vector<const PciFunction*> bridges_between(const PciChain& a, const PciChain& b);

/// One link: between a port and the device or switch below it.
struct PciHop {
  const PciFunction* downstream = nullptr;
  std::size_t depth = 0;  ///< of `lower` in its chain
  PcieLink current;
  PcieLink capable;  ///< what both ends can do
  /// A GPU's own link, at a speed that it drops to when it has no work.
  bool maybe_idle = false;

  /// What traffic would meet.
  [[nodiscard]] PcieLink under_load() const {
    return {maybe_idle ? capable.generation : current.generation, current.lanes};
  }
};

/// The links that can be read, from the device up. In a guest the bridges are emulated, and so only
/// the device's own link counts.
std::vector<PciHop> pci_hops(const PciChain& chain, bool is_gpu, bool in_guest);

/// Of the hops at `depth` and below.
std::optional<PcieLink> narrowest_link(const std::vector<PciHop>& hops, std::size_t depth = 0);
/// Absent unless both devices' own links can be read.
std::optional<PcieLink> narrowest_link_between(const PciChain& nic, const PciChain& gpu,
                                               bool in_guest);

}  // namespace rdmabench
