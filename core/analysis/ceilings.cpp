#include "analysis/ceilings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "model/pcie.hpp"

namespace rdmabench {
namespace {

/// An imported fact can hold any text. One that does not parse counts as unknown.
template <class Parser>
auto parsed_fact(const Facts& facts, const std::string& name, Parser parser)
    -> std::optional<decltype(parser(""))> {
  try {
    return facts.contains(name) ? std::optional(parser(facts.at(name))) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Up to QDR, InfiniBand's nominal rates include the overhead of 8b/10b coding, and FDR's includes
/// that of 64b/66b. Later generations are named by their data rate.
double infiniband_data_rate(double named) {
  if (named == 56) return 56.25 * 64 / 66;
  return named <= 40 ? named * 0.8 : named;
}

/// Bytes of the extended transport headers that one message of this many packets carries.
AxisValue extended_header_bytes(const Cell& cell, AxisValue packets) {
  constexpr AxisValue kReth = 16;
  constexpr AxisValue kAeth = 4;
  constexpr AxisValue kAtomicEth = 28;
  constexpr AxisValue kImmediateData = 4;
  const AxisValue immediate = cell.has(Axis::kImmediate) ? kImmediateData : 0;
  switch (cell.op()) {
    case Op::kWrite:
      return kReth + immediate;
    case Op::kWriteImm:
      return kReth + kImmediateData;
    case Op::kRead:
      return kAeth * std::min<AxisValue>(packets, 2);  // in the first and the last response
    case Op::kSend:
      return immediate;
    case Op::kFetchAdd:
    case Op::kCmpSwap:
      return kAtomicEth;
  }
  return 0;  // an imported cell that does not name its verb
}

/// Bytes on the wire for one message. The sizes of the headers are from the InfiniBand and Ethernet
/// standards, without a VLAN tag.
double wire_bytes(const Cell& cell, bool infiniband, bool ipv6) {
  const double header =
      (infiniband ? 26 : 82) + (!infiniband && ipv6 ? 20 : 0) + (cell.datagram() ? 8 : 0);
  // An atomic is one packet, and its operands are in its extended header.
  const AxisValue size = cell.atomic() ? 0 : cell[Axis::kSize];
  const AxisValue packets = cell.atomic() ? 1 : (size + cell[Axis::kMtu] - 1) / cell[Axis::kMtu];
  const AxisValue padded = (size + 3) / 4 * 4;
  return static_cast<double>(padded + extended_header_bytes(cell, packets)) +
         header * static_cast<double>(packets);
}

std::optional<Ceiling> wire_ceiling(const Run& run, const Cell& cell) {
  std::optional<double> rate;
  std::string fabric;
  bool ipv6 = false;
  for (const Facts* end : {&run.client, &run.server}) {
    if (const auto own = parsed_fact(*end, "link_rate", parse_gbps))
      rate = std::min(*own, rate.value_or(*own));
    if (fabric.empty()) fabric = fact(*end, "fabric");
    ipv6 = ipv6 || fact(*end, "address").find(':') != std::string::npos;
  }
  const bool infiniband = enumerator_named<Fabric>(fabric) == Fabric::kInfiniBand;
  if (!rate || *rate <= 0 || cell[Axis::kMtu] == kUnset ||
      (!infiniband && enumerator_named<Fabric>(fabric) != Fabric::kRoce && !fabric.empty()))
    return std::nullopt;
  return Ceiling{(infiniband ? infiniband_data_rate(*rate) : *rate) * cell.size() /
                     wire_bytes(cell, infiniband, ipv6),
                 fmt::format("{:g} Gb/s {}, MTU {}", *rate,
                             fabric.empty() ? "assumed to be RoCE" : fabric, cell[Axis::kMtu])};
}

std::optional<Ceiling> pcie_ceiling(const Run& run, const Cell& cell) {
  std::optional<Ceiling> lowest;
  for (const End end : {End::kClient, End::kServer}) {
    const Facts& facts = end == End::kClient ? run.client : run.server;
    const auto payload = parsed_fact(facts, "pcie_mps", [](std::string_view text) {
      return parse_integer_between(text, 128, 4096);
    });
    const auto bytes = static_cast<int>(payload.value_or(kDefaultPayloadBytes));
    for (const bool gpu : {false, true}) {
      const auto link = parsed_fact(facts, gpu ? "gpu_pcie" : "nic_pcie", parse_pcie_link);
      if (!link || (gpu && !on_gpu(cell.memory(end)) && cell.memory(end) != Memory::kOther))
        continue;
      if (lowest && lowest->gbps <= link->ceiling_gbps(bytes)) continue;
      lowest = {link->ceiling_gbps(bytes),
                fmt::format("{} to the {}, {}-byte payloads{}", link->text(), gpu ? "GPU" : "NIC",
                            bytes, payload ? "" : " assumed"),
                gpu};
    }
  }
  return lowest;
}

}  // namespace

Ceilings ceilings_for(const Run& run, const CellResult& result) {
  const Cell cell = as_run(result);
  if (cell.latency() || cell[Axis::kSize] == kUnset || on_stand_in_device(run.client) ||
      on_stand_in_device(run.server))
    return {};
  Ceilings ceilings{wire_ceiling(run, cell), pcie_ceiling(run, cell)};
  for (std::optional<Ceiling>* ceiling : {&ceilings.wire, &ceilings.pcie}) {
    if (*ceiling && cell.has(Axis::kBidirectional)) (*ceiling)->gbps *= 2;
  }
  return ceilings;
}

std::optional<double> percent_of_ceiling(const Run& run, const CellResult& result) {
  const auto gbps = result.figures[Metric::kBandwidth];
  const auto ceiling = ceilings_for(run, result).lowest();
  return gbps && ceiling ? std::optional(100 * *gbps / ceiling->gbps) : std::nullopt;
}

}  // namespace rdmabench
