#include "doctor/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "doctor/rules.hpp"

namespace rdmabench::doctor {
namespace {

/// What a rule is about. kOwnGpu is one that is not handed to a virtual machine.
enum class Subject { kNode, kAdapter, kNic, kOwnGpu, kPair };

struct NodeRule {
  const char* id;
  Subject subject;
  Notes (*apply)(const NodeSurvey&);
};

constexpr std::array<NodeRule, 22> kNodeRules{{
    {"rdma.device", Subject::kNode, rdma_device},
    {"rdma.port", Subject::kAdapter, rdma_port},
    {"rdma.mtu", Subject::kAdapter, rdma_mtu},
    {"rdma.memlock", Subject::kNode, rdma_memlock},
    {"rdma.mofed", Subject::kNode, rdma_mofed},
    {"gpu.driver", Subject::kOwnGpu, gpu_driver},
    {"gpu.fabric", Subject::kOwnGpu, gpu_fabric},
    {"gpu.support", Subject::kOwnGpu, gpu_support},
    {"gpu.peermem", Subject::kOwnGpu, gpu_peermem},
    {"gpu.dmabuf", Subject::kOwnGpu, gpu_dmabuf},
    {"gpu.bar1", Subject::kOwnGpu, gpu_bar1},
    {"pci.distance", Subject::kPair, pci_nearness},
    {"pci.link", Subject::kNic, pci_link},
    {"pci.payload", Subject::kNic, pci_payload},
    {"pci.ordering", Subject::kNic, pci_ordering},
    {"pci.iommu", Subject::kPair, pci_iommu},
    {"pci.acs", Subject::kPair, pci_acs},
    {"pci.ats", Subject::kPair, pci_ats},
    {"pci.data_direct", Subject::kPair, pci_data_direct},
    {"pci.chipset", Subject::kPair, pci_chipset},
    {"host.virtual", Subject::kNode, host_virtual},
    {"host.hugepages", Subject::kNode, host_hugepages},
}};

std::optional<Note> without_gpu(const NodeSurvey& node, const NodeRule& rule) {
  const auto is_passed_on = [](const GpuCard& gpu) { return passed_on(gpu.pci); };
  if (!node.gpus.empty()) {
    if (rule.subject == Subject::kPair || !std::ranges::all_of(node.gpus, is_passed_on))
      return std::nullopt;
    return not_applicable("every GPU is handed to a virtual machine");
  }
  // CUDA's own complaint says more than an empty bus.
  const std::string cuda = node.answer("cuda.result");
  const bool complains = !cuda.empty() && cuda != "absent" && cuda != "100" && cuda != "34";
  if (complains && (rule.apply == gpu_driver || rule.apply == gpu_fabric)) return std::nullopt;
  if (!node.pci_read) return unknown(fmt::format("{} cannot be read", kPciDevices));
  if (node.scope.gpus == SurveyScope::Gpus::kNeeded && rule.apply == gpu_driver)
    return fail("there is no NVIDIA GPU on the PCI bus", {"lspci -d 10de:  # should list one"});
  return not_applicable("no NVIDIA GPU");
}

/// What to say in place of a rule whose subject is missing.
std::optional<Note> without_subject(const NodeSurvey& node, const NodeRule& rule) {
  if (rule.subject == Subject::kNode) return std::nullopt;
  if (rule.subject == Subject::kOwnGpu) return without_gpu(node, rule);
  if (rule.subject == Subject::kPair && node.gpus.empty()) return without_gpu(node, rule);
  if (rule.subject == Subject::kAdapter ? !node.adapters.empty() : !nics_of(node).empty())
    return std::nullopt;
  if (rule.apply == pci_link && !node.gpus.empty()) return std::nullopt;
  if (node.adapters.empty()) return not_applicable("no RDMA device");
  if (std::ranges::all_of(node.adapters, &Adapter::software))
    return not_applicable("the RDMA device is software, and not on PCI");
  return unknown("sysfs does not show the RDMA device on PCI");
}

}  // namespace

Steps with_kernel_argument(const std::string& argument) {
  return {fmt::format(R"(echo 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {}"' | )"
                      "sudo tee -a /etc/default/grub.d/rdma.cfg && sudo update-grub",
                      argument),
          fmt::format("# on RHEL: sudo grubby --update-kernel=ALL --args={}", argument),
          "# then reboot"};
}

std::vector<Check> examine(const NodeSurvey& node) {
  std::vector<Check> checks;
  for (const NodeRule& rule : kNodeRules) {
    if (node.scope.gpus == SurveyScope::Gpus::kIgnore && rule.subject >= Subject::kOwnGpu) continue;
    const auto excuse = without_subject(node, rule);
    checks.push_back(gathered(rule.id, excuse ? Notes{*excuse} : rule.apply(node)));
  }
  if (!node.answers.contains("probe.device") && !node.answers.contains("probe.error"))
    return checks;
  for (const std::string memory : {"host", "peermem", "dmabuf"})
    checks.push_back(gathered("probe." + memory, probe_memory(node, memory)));
  checks.push_back(gathered("probe.copy", probe_copy(node)));
  return checks;
}

}  // namespace rdmabench::doctor
