#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "doctor/rules.hpp"

namespace rdmabench::doctor {
namespace {

Observation not_probed(const NodeSurvey& node, bool needs_gpu) {
  if (needs_gpu && node.gpus.empty()) return not_applicable("no NVIDIA GPU");
  if (needs_gpu && node.answer("cuda.result") != "0")
    return unknown("not tried, since CUDA does not start: see gpu.driver and gpu.fabric");
  return fail("the probe did not get this far: " + node.answer("probe.error"),
              {"sudo dmesg | tail -n 50  # if the checks above do not say why"});
}

}  // namespace

Observations probe_memory(const NodeSurvey& node, const std::string& memory) {
  const std::string key = "probe." + memory;
  const std::string in = probe_write_outcome(node, memory);
  const std::string out = node.answer(key + ".out");
  const std::string where = memory == "host" ? node.answer("probe.device")
                                             : fmt::format("{} and {}", node.answer("probe.device"),
                                                           node.answer("probe.gpu_name"));
  if (in == "refused") {
    // Whether that matters is for gpu.peermem and gpu.dmabuf to say, since one of them is enough.
    const std::string reason = fmt::format("on {}: {}", where, node.answer(key + ".in.reason"));
    if (memory != "host" && probe_registered(node, memory == "peermem" ? "dmabuf" : "peermem"))
      return {not_applicable(reason)};
    return {fail(reason, {"# see " + (memory == "host" ? "rdma.memlock" : "gpu." + memory)})};
  }
  if (in.empty() || (in == "ok" && out.empty())) return {not_probed(node, memory != "host")};
  if (in == "ok" && out == "ok")
    return {
        pass(fmt::format("on {}: registered; data written into it and out of it arrived", where))};
  return {fail(fmt::format("on {}, writing {} it: {}", where, in == "ok" ? "out of" : "into",
                           node.answer(key + (in == "ok" ? ".out.reason" : ".in.reason"))),
               {memory == "host" ? "sudo dmesg | tail -n 50"
                                 : "sudo dmesg | grep -e DMAR -e AMD-Vi -e smmu -e NVRM  # and see "
                                   "pci.iommu, pci.acs and pci.chipset"})};
}

Observations probe_copy(const NodeSurvey& node) {
  constexpr double kMinShareOfLink = 0.6;
  if (const std::string error = node.answer("probe.copy.error"); !error.empty())
    return {fail(error, {"nvidia-smi"})};
  const auto in = leading_integer(node.answer("probe.copy.in"));
  const auto out = leading_integer(node.answer("probe.copy.out"));
  if (!in || !out) return {not_probed(node, true)};
  const double to_gpu = static_cast<double>(*in) / 1000;
  const double from_gpu = static_cast<double>(*out) / 1000;
  const std::string evidence =
      fmt::format("the measured PCIe ceiling of {}: {:.1f} Gb/s from the host, {:.1f} Gb/s to it",
                  node.answer("probe.gpu_name"), to_gpu, from_gpu);
  const auto gpu = std::ranges::find(node.gpus, node.answer("probe.gpu"), &GpuCard::address);
  const auto link = gpu == node.gpus.end()
                        ? std::nullopt
                        : narrowest_link(pci_hops(gpu->pci, true, node.in_guest()));
  if (!link) return {pass(evidence)};
  const std::string against =
      fmt::format("{}, where {} allows {:.1f}", evidence, link->text(), link->ceiling_gbps());
  if (std::min(to_gpu, from_gpu) >= kMinShareOfLink * link->ceiling_gbps()) return {pass(against)};
  return {warn(against, {"nvidia-smi  # is the GPU busy? If not, see pci.link"})};
}

}  // namespace rdmabench::doctor
