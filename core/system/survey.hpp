#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "system/adapters.hpp"

/// All that the doctor's rules know about a node. What could not be read is empty.
namespace rdmabench {

struct SurveyScope {
  std::string device;  ///< empty for all
  int port = 0;
  std::optional<int> gpu;  ///< as CUDA counts; where CUDA has not said, in PCI order
  /// A sweep that has no GPU cells leaves GPUs out, and one that has must find one.
  enum class Gpus { kIgnore, kIfAny, kNeeded } gpus = Gpus::kIfAny;
};

struct GpuCard {
  std::string address;
  std::string name;
  std::optional<int> ordinal;  ///< if CUDA sees it
  PciChain pci;

  /// `GPU 0 (NVIDIA A40, 0000:09:00.0)`.
  [[nodiscard]] std::string label() const;
};

struct LockedMemory {
  static constexpr std::int64_t kUnlimited = INT64_MAX;
  std::int64_t soft = 0;
  std::int64_t hard = 0;
  bool has_ipc_lock = false;  ///< by CAP_IPC_LOCK
};

struct HugePages {
  std::int64_t reserved = 0;
  std::int64_t free = 0;
};

struct NodeSurvey {
  SurveyScope scope;
  Facts answers;  ///< see answers.hpp

  std::string kernel;
  std::optional<bool> guest;
  std::string guest_evidence;
  bool x86 = false;
  std::optional<LockedMemory> locked_memory;
  std::optional<HugePages> huge_pages;    ///< of 2 MiB
  std::set<std::string> storage_modules;  ///< of those that matter, the loaded ones
  bool sysfs_readable = false;
  bool pci_readable = false;

  std::vector<Adapter> adapters;
  std::vector<PciChain> rdma_nics;            ///< of the RDMA devices that compete for GPUs
  std::vector<PciChain> nics_without_device;  ///< NVIDIA network cards without an RDMA device
  std::vector<GpuCard> gpus;
  std::vector<PciChain> data_direct;  ///< ConnectX-8 DMA functions
  bool nvswitch = false;

  std::string gpu_module_banner;        ///< the first line of /proc/driver/nvidia/version
  std::string gpu_module_version;       ///< empty unless it is loaded
  std::string peermem;                  ///< its name and version; empty unless it is loaded
  std::optional<bool> peer_memory_api;  ///< whether ib_core has OFED's; read only if it matters
  std::string fabric_manager_error;     ///< an error in Fabric Manager's log
  bool has_mofed_directory = false;     ///< the operators have made /run/mellanox/drivers
  bool mofed_ready = false;

  [[nodiscard]] bool in_guest() const { return guest.value_or(false); }
  [[nodiscard]] std::string answer(const std::string& name) const { return fact(answers, name); }
};

inline constexpr const char* kMofedDirectory = "/run/mellanox/drivers";
inline constexpr const char* kMofedMarker = "/run/mellanox/drivers/.driver-ready";

/// Throws InputError if the scope names a device, port or GPU that the node is known to lack.
NodeSurvey survey_node(SystemTree& tree, const SurveyScope& scope, Facts answers);

/// The part of it that is about the operating system.
void survey_host(SystemTree& tree, NodeSurvey& node);

}  // namespace rdmabench
