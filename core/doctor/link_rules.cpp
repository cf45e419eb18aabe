// How fast PCIe can be: links, packet sizes, ordering and distance.
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "doctor/rules.hpp"

namespace rdmabench::doctor {
namespace {

Steps link_remedy(const NodeSurvey& node, const PciFunction& function, const char* advice) {
  if (node.in_guest()) return {kOnTheHost};
  return {fmt::format("sudo lspci -vv -s {} | grep Lnk  # {}", function.address, advice)};
}

/// `under_load` is the link as the probe saw it while copying, if it did.
Note judge_hop(const NodeSurvey& node, const std::string& label, PciHop hop, bool own,
               const std::string& under_load) {
  const std::string whose =
      own ? label : fmt::format("the switch {} above {}", hop.lower->address, label);
  if (own && !under_load.empty()) {
    try {
      hop.now = parse_pcie_link(under_load);
      hop.maybe_idle = false;
    } catch (const InputError&) {
      return unknown("the probe's answers name no link: " + under_load);
    }
  }
  if (hop.working().raw_gbps() < hop.possible.raw_gbps()) {
    return warn(
        fmt::format("the link of {} is downgraded to {} from {}", whose, hop.working().text(),
                    hop.possible.text()),
        link_remedy(node, *hop.lower, "reseat it; check the riser, and the slot in the BIOS"));
  }
  const PcieLink best = hop.lower->best_link.value_or(hop.possible);
  if (own && best.raw_gbps() > hop.possible.raw_gbps()) {
    return warn(
        fmt::format("{} can do {}, and its slot only {}", whose, best.text(), hop.possible.text()),
        link_remedy(node, *hop.lower, "move it to a faster slot"));
  }
  if (hop.maybe_idle) {
    return unknown(fmt::format("{} is at {} of {}, as an idle GPU is; only load tells", whose,
                               hop.now.text(), hop.possible.text()),
                   {kProbe});
  }
  return pass(fmt::format("{} has {}", whose, hop.now.text()));
}

void judge_chain(const NodeSurvey& node, const std::string& label, const PciChain& chain,
                 bool is_gpu, Notes& notes) {
  const std::vector<PciHop> hops = pci_hops(chain, is_gpu, node.in_guest());
  if (hops.empty() || hops[0].lower != &chain.back())
    notes.push_back(unknown("sysfs shows no PCIe link for " + label));
  for (const PciHop& hop : hops) {
    const bool own = hop.lower == &chain.back();
    const bool copied = is_gpu && node.answer("probe.gpu") == chain.back().address;
    Note note = judge_hop(node, label, hop, own, copied ? node.answer("probe.link") : "");
    if (own || note.grade != Grade::kPass) notes.push_back(std::move(note));
  }
}

/// A port's rate includes headers that PCIe does not carry.
bool holds_back(double ceiling_gbps, const Nic& nic) {
  return ceiling_gbps < 0.95 * static_cast<double>(nic.gbps);
}

Note nic_ordering(const NodeSurvey& node, const Nic& nic) {
  const PciFunction& function = nic.pci->back();
  const auto& control = function.config.control;
  if (!control) {
    if (function.config.whole) return not_applicable(nic.name + " is not PCI Express");
    return unknown("a NIC's configuration space takes root to read", {kAsRoot});
  }
  if (control->relaxed_ordering) return pass(nic.name + " has relaxed ordering enabled");
  if (node.in_guest())
    return unknown(nic.name + " shows no relaxed ordering, which a guest cannot trust",
                   {kOnTheHost});
  return warn(
      nic.name + " has relaxed ordering disabled, so IBV_ACCESS_RELAXED_ORDERING does nothing",
      {fmt::format("sudo setpci -s {} CAP_EXP+8.w=0010:0010  # at each boot, before the driver "
                   "loads; or in the BIOS",
                   function.address)});
}

}  // namespace

Notes pci_link(const NodeSurvey& node) {
  Notes notes;
  for (const Nic& nic : nics_of(node)) {
    judge_chain(node, nic.name, *nic.pci, false, notes);
    const auto link = narrowest_link(pci_hops(*nic.pci, false, node.in_guest()));
    const int payload = payload_bytes(node, *nic.pci).value_or(kDefaultPayloadBytes);
    if (!link || !holds_back(link->ceiling_gbps(payload), nic)) continue;
    notes.push_back(
        warn(fmt::format(
                 "{} reaches host memory through {}, a ceiling of {:.1f} Gb/s for its {} Gb/s port",
                 nic.name, link->text(), link->ceiling_gbps(payload), nic.gbps),
             link_remedy(node, nic.pci->back(), "the port needs a faster link")));
  }
  for (const GpuCard& gpu : node.gpus) judge_chain(node, gpu.label(), gpu.pci, true, notes);
  for (const Pair& pair : working_pairs(node)) {
    if (!pair.link || !holds_back(pair.ceiling_gbps(), pair.nic)) continue;
    notes.push_back(
        warn(fmt::format("{} is {} at its narrowest, a ceiling of {:.1f} Gb/s for the {} Gb/s port",
                         pair.label(), pair.link->text(), pair.ceiling_gbps(), pair.nic.gbps),
             {"rdmabench doctor --probe  # measures that ceiling; judge GPU results by it, for no "
              "tuning lifts it"}));
  }
  return notes;
}

Notes pci_payload(const NodeSurvey& node) {
  constexpr int kBestReadRequest = 4096;
  if (node.in_guest())
    return {unknown("a guest's MPS and MRRS need not be the hardware's", {kOnTheHost})};
  Notes notes;
  const auto judge_payload = [&](const std::string& label, const PciChain& chain) {
    const auto payload = payload_bytes(node, chain);
    if (!payload) {
      notes.push_back(
          unknown("MPS and MRRS are in configuration space, which takes root to read", {kAsRoot}));
    } else if (*payload < kDefaultPayloadBytes) {
      notes.push_back(
          warn(fmt::format("{} has MPS {}, which costs a tenth against 256", label, *payload),
               with_kernel_argument("pci=pcie_bus_perf")));
    } else {
      notes.push_back(pass(fmt::format("{} has MPS {}", label, *payload)));
    }
  };
  for (const Nic& nic : nics_of(node)) {
    judge_payload(nic.name, *nic.pci);
    const auto& control = nic.pci->back().config.control;
    if (!control || control->read_request_bytes >= kBestReadRequest) continue;
    notes.push_back(warn(fmt::format("{} has MRRS {}, and reads fastest with 4096", nic.name,
                                     control->read_request_bytes),
                         {fmt::format("sudo setpci -s {} CAP_EXP+8.w=5000:7000  # at each boot",
                                      nic.pci->back().address)}));
  }
  for (const Pair& pair : working_pairs(node)) judge_payload(pair.gpu->label(), pair.gpu->pci);
  return notes;
}

Notes pci_ordering(const NodeSurvey& node) {
  Notes notes;
  for (const Nic& nic : nics_of(node)) notes.push_back(nic_ordering(node, nic));
  return notes;
}

Notes pci_nearness(const NodeSurvey& node) {
  Notes notes;
  for (const Pair& pair : working_pairs(node)) {
    if (!pair.chosen) continue;
    const std::string evidence = fmt::format("{} is {}", pair.label(), name_of(pair.distance));
    if (node.in_guest()) {
      notes.push_back(unknown(
          fmt::format(
              "the host's topology cannot be seen from a guest: {} looks {} here, on NUMA node {}",
              pair.label(), name_of(pair.distance), pair.nic.pci->back().numa_node),
          {kOnTheHost}));
    } else if (pair.near()) {
      notes.push_back(pass(evidence));
    } else if (data_direct_for(node, *pair.gpu) != nullptr) {
      notes.push_back(pass(evidence + ", and the GPU shares a switch with a Data Direct function"));
    } else if (pair.distance == PciDistance::kUnknown) {
      notes.push_back(
          unknown(pair.label() +
                      " shares no PCI root, and NUMA node -1 does not say how far apart they are",
                  {"nvidia-smi topo -m"}));
    } else {
      notes.push_back(
          warn(evidence + (pair.distance == PciDistance::kSys
                               ? ": it crosses between sockets, which can halve the bandwidth"
                               : ": it goes through the CPU, where NCCL would not use GPUDirect"),
               {"rdmabench doctor  # its table has every pair; run with -d for the nearest, and "
                "--gpu auto",
                "# if none is PIX or PXB, move a NIC and a GPU under one PCIe switch"}));
    }
  }
  return notes;
}

}  // namespace rdmabench::doctor
