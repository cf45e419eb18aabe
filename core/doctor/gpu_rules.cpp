// The GPU itself: its driver, its NVLink fabric, and what it can do.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "doctor/rules.hpp"
#include "system/driver_answers.hpp"

namespace rdmabench::doctor {
namespace {

std::string smi_answer(const NodeSurvey& node, const GpuCard& gpu, const char* name) {
  return node.answer(fmt::format("smi.{}.{}", gpu.address, name));
}

Remedy cuda_remedy(const std::string& result) {
  if (result == "803" || result == "804") {
    return {"ldconfig -p | grep libcuda.so.1; cat /sys/module/nvidia/version  # they must match",
            "# after an upgrade, reboot; in a container, take cuda/compat off LD_LIBRARY_PATH"};
  }
  if (result == "34") {
    return {
        R"sh(export LD_LIBRARY_PATH="$(echo "$LD_LIBRARY_PATH" | tr : '\n' | grep -v stubs | paste -sd:)")sh"};
  }
  if (result == "100") {
    return {"unset CUDA_VISIBLE_DEVICES; ls -l /dev/nvidia*",
            "# a container needs --gpus all, and a pod a limit on nvidia.com/gpu"};
  }
  if (result == "absent") {
    return {"ldconfig -p | grep libcuda.so.1  # it comes with the driver, not with the toolkit",
            "# a container needs --gpus all, and a pod a limit on nvidia.com/gpu"};
  }
  return {"sudo dmesg | grep -e NVRM -e Xid"};
}

/// B200 and B300 set up NVLink through a ConnectX bridge, and so need the NIC's driver first.
bool needs_mofed_first(const GpuCard& gpu) {
  const unsigned device = gpu.pci.empty() ? 0 : gpu.pci.back().device;
  const auto named = [&](const char* model) { return gpu.name.find(model) != std::string::npos; };
  return named(" B200") || named(" B300") || device == 0x2901 || device == 0x3182;
}

Observation stuck_fabric(const NodeSurvey& node, std::string evidence) {
  if (!node.fabric_manager_error.empty())
    evidence += "; Fabric Manager has logged: " + node.fabric_manager_error;
  if (std::ranges::none_of(node.gpus, needs_mofed_first)) {
    return fail(evidence,
                {"sudo systemctl enable --now nvidia-fabricmanager  # of the driver's version",
                 "tail /var/log/fabricmanager.log"});
  }
  evidence += "; on B200 and B300 the usual cause is that the GPU driver started before MOFED";
  if (node.mofed_ready) evidence += " (its marker exists by now, which does not clear it)";
  return fail(
      evidence,
      {fmt::format("rdmabench doctor --kubernetes  # first apply its patch: an init container that "
                   "waits for {}",
                   kMofedMarker),
       "kubectl delete pod -A -l app.kubernetes.io/component=nvidia-driver --field-selector "
       "spec.nodeName=\"$(hostname)\"  # only then delete the driver pods",
       "# without the GPU Operator: sudo modprobe ib_umad && sudo systemctl restart "
       "nvidia-fabricmanager"});
}

}  // namespace

Observations gpu_driver(const NodeSurvey& node) {
  const std::string result = node.answer("cuda.result");
  const bool loaded = !node.gpu_module_version.empty();
  if (!loaded && result != "0" && !node.gpus.empty() &&
      (result.empty() || result == "absent" || result == "100" || result == "34")) {
    const GpuCard& gpu = node.gpus[0];
    if (!gpu.pci.empty() && gpu.pci.back().driver == "nouveau") {
      return {fail(fmt::format("nouveau drives {}, and has no CUDA", gpu.label()),
                   {"sudo apt-get install nvidia-open  # from NVIDIA's repository; then reboot"})};
    }
    return {fail(fmt::format("{} is on the bus, and the nvidia module is not loaded", gpu.label()),
                 {"sudo modprobe nvidia  # if there is none: sudo apt-get install nvidia-open"})};
  }
  const std::string module =
      loaded ? fmt::format("nvidia {} is loaded; ", node.gpu_module_version) : "";
  if (result.empty()) return {pass(module + "libcuda was not asked")};
  if (result == "0") {
    return {pass(fmt::format("{}CUDA {} sees {}", module, node.answer("cuda.version"),
                             counted(cuda_pci_addresses(node.answers).size(), "GPU")))};
  }
  if (result == "802") return {unknown(module + "CUDA waits for the fabric: see gpu.fabric")};
  return {fail(module + node.answer("cuda.error"), cuda_remedy(result))};
}

Observations gpu_fabric(const NodeSurvey& node) {
  std::vector<std::string> symptoms;
  std::size_t completed = 0;
  std::size_t stuck = 0;
  std::size_t without = 0;
  const std::string cuda = node.answer("cuda.result");
  if (cuda == "802") symptoms.emplace_back("CUDA says \"system not yet initialized\" (error 802)");
  for (const GpuCard& gpu : node.gpus) {
    const std::string state = smi_answer(node, gpu, "fabric_state");
    const std::string status = smi_answer(node, gpu, "fabric_status");
    if (state == "N/A" || state == "Not Supported") {
      ++without;
    } else if (state == "Completed" && (status == "Success" || status.empty())) {
      ++completed;
    } else if (!state.empty() && ++stuck == 1) {
      symptoms.push_back(
          fmt::format("{} has fabric state \"{}\", status {}", gpu.label(), state, status));
    }
  }
  if (stuck > 1) symptoms.push_back(fmt::format("{} more are not ready", stuck - 1));
  if (!symptoms.empty()) return {stuck_fabric(node, joined(symptoms, "; "))};
  if (completed > 0) return {pass("the fabric state is Completed on " + counted(completed, "GPU"))};
  const bool switched = node.nvswitch || std::ranges::any_of(node.gpus, needs_mofed_first);
  if (cuda == "0" && switched)
    return {pass("CUDA starts, which it does not before the fabric is up")};
  if (!switched && (cuda == "0" || without > 0)) return {not_applicable("no NVSwitch fabric")};
  if (!node.fabric_manager_error.empty()) {
    Observation suspect = stuck_fabric(node, "the fabric state was not read");
    suspect.status = CheckStatus::kWarn;
    return {suspect};
  }
  return {unknown("neither CUDA nor nvidia-smi gave the fabric state",
                  {"nvidia-smi -q | grep -A2 '^ *Fabric$'"})};
}

Observations gpu_support(const NodeSurvey& node) {
  Observations observations;
  for (const GpuCard& gpu : node.gpus) {
    if (!gpu.ordinal) continue;
    const std::string said = node.answer(fmt::format("cuda.{}.gpudirect", *gpu.ordinal));
    if (said.empty()) {
      observations.push_back(
          unknown("this CUDA driver does not say whether a GPU has GPUDirect RDMA", {kRunProbe}));
    } else if (said == "0") {
      observations.push_back(
          fail(gpu.label() + " has no GPUDirect RDMA (CUDA attribute 116 is 0)",
               {"nvidia-smi -L  # it takes a data-centre or workstation (Quadro) GPU"}));
    } else {
      observations.push_back(pass(gpu.name + " has GPUDirect RDMA"));
    }
  }
  if (observations.empty()) return {unknown("only CUDA can say, and it did not answer")};
  return observations;
}

Observations gpu_bar1(const NodeSurvey& node) {
  constexpr std::int64_t kSmallMib = 256;
  Observations observations;
  for (const GpuCard& gpu : node.gpus) {
    const std::string said = smi_answer(node, gpu, "bar1_total");
    const auto mapped =
        static_cast<std::int64_t>(gpu.pci.empty() ? 0 : gpu.pci.back().largest_bar_bytes >> 20U);
    const std::int64_t total = leading_integer(said).value_or(mapped);
    const auto free = leading_integer(smi_answer(node, gpu, "bar1_free"));
    std::string evidence = fmt::format("{} has {} MiB of BAR1", gpu.label(), total);
    if (free) evidence += fmt::format(", {} MiB of it free", *free);
    if (said == "N/A") {
      observations.push_back(not_applicable(gpu.label() + " has no BAR1 window"));
    } else if (total <= 0) {
      observations.push_back(unknown("neither sysfs nor nvidia-smi gave the size of BAR1",
                                     {"nvidia-smi -q -d MEMORY"}));
    } else if (total <= kSmallMib) {
      observations.push_back(
          warn(evidence + ", and all registered GPU memory must fit in it",
               {"rdmabench run SCENARIO --max-memory 128MiB",
                "# or turn on Resizable BAR and Above 4G Decoding in the BIOS"}));
    } else if (free && *free < kSmallMib) {
      observations.push_back(
          warn(evidence, {"nvidia-smi  # lists the processes that may hold it"}));
    } else {
      observations.push_back(pass(fmt::format("BAR1 is {} MiB", total)));
    }
  }
  return observations;
}

}  // namespace rdmabench::doctor
