#pragma once

#include <optional>
#include <string>
#include <vector>

#include "system/pci_path.hpp"

/// A node's RDMA devices as sysfs shows them, and which GPU belongs with each.
namespace rdmabench {

struct AdapterPort {
  int number = 0;
  std::string state;       ///< `ACTIVE`, `INIT`, `DOWN`...
  std::string phys_state;  ///< `LinkUp`, `Polling`, `Disabled`...
  bool ethernet = false;
  std::int64_t gbps = 0;
  std::string netdev;
  std::int64_t netdev_mtu = 0;
};

struct Adapter {
  std::string name;
  std::string driver;  ///< with its version, if it has one of its own
  bool iwarp = false;
  bool software = false;  ///< its `pci` is that of the Ethernet card that it runs on
  std::vector<AdapterPort> ports;
  PciChain pci;
};

inline constexpr const char* kRdmaDevices = "/sys/class/infiniband";

Adapter read_adapter(SystemTree& tree, const std::string& name);

/// The index of the GPU nearest to `nic`; 0 if there is no telling. Where several cards among
/// `nics` share a switch with several GPUs, each gets a GPU of its own.
std::size_t nearest_gpu(const PciChain& nic, const std::vector<PciChain>& nics,
                        const std::vector<PciChain>& gpus);
/// The same, for an RDMA device and the GPUs at these PCI addresses.
std::size_t nearest_gpu(SystemTree& tree, const std::string& device,
                        const std::vector<std::string>& gpu_addresses);

}  // namespace rdmabench
