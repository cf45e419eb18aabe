#pragma once

#include <string>
#include <vector>

#include "system/survey.hpp"

/// NICs and GPUs, two by two. Everything here points into a survey.
namespace rdmabench::doctor {

struct Nic {
  std::string name;
  const PciChain* pci = nullptr;
  std::int64_t gbps = 0;  ///< of its fastest port that is up
};

struct NicGpuPair {
  Nic nic;
  const GpuCard* gpu = nullptr;
  PciDistance distance = PciDistance::kUnknown;  ///< as it looks from here, even in a guest
  std::optional<PcieLink> link;                  ///< the narrowest between them
  std::optional<int> payload_bytes;              ///< the smallest MPS between them
  bool chosen = false;                           ///< by `--gpu auto`, for this NIC

  [[nodiscard]] bool shares_switch() const { return distance <= PciDistance::kPxb; }
  /// Needs a `link`.
  [[nodiscard]] double ceiling_gbps() const;
  /// `mlx5_0 to GPU 0 (...)`.
  [[nodiscard]] std::string label() const;
};

/// The RDMA devices on PCI, and the cards that are handed to virtual machines.
std::vector<Nic> nics_of(const NodeSurvey& node);

std::vector<NicGpuPair> all_pairs(const NodeSurvey& node);
/// Those that share a switch; other NICs are then taken to be for storage or management. Where none
/// do, each NIC with its nearest GPU.
std::vector<NicGpuPair> gpudirect_pairs(const NodeSurvey& node);

/// The smallest MPS that can be read in a chain. A guest's is not the hardware's.
std::optional<int> payload_bytes(const NodeSurvey& node, const PciChain& chain);

/// The ConnectX-8 DMA function that shares a switch with this GPU, or null.
const PciChain* data_direct_for(const NodeSurvey& node, const GpuCard& gpu);

}  // namespace rdmabench::doctor
