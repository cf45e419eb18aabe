#include "doctor/relevant_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"

namespace rdmabench {
namespace {

struct StoredFinding {
  End end;
  std::string id;
  std::string status;
  std::string line;

  [[nodiscard]] bool raised() const { return status == "warn" || status == "fail"; }
};

bool one_of(std::string_view id, std::initializer_list<std::string_view> ids) {
  return std::ranges::count(ids, id) > 0;
}

bool mentions(const CellResult& result, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return result.fault.text.find(word) != std::string::npos;
  });
}

/// Those that have evidence, the most serious first.
std::vector<StoredFinding> findings_in(const Run& run) {
  constexpr std::string_view kPrefix = "check.";
  std::vector<StoredFinding> findings;
  for (const char* status : {"fail", "warn", "not_applicable", "unknown"}) {
    for (const End end : {End::kClient, End::kServer}) {
      const Facts& facts = end == End::kClient ? run.client : run.server;
      for (const auto& [key, value] : facts) {
        if (value != status || !key.starts_with(kPrefix) || !facts.contains(key + ".evidence"))
          continue;
        const std::string id = key.substr(kPrefix.size());
        const std::string remedy = fact(facts, key + ".remedy");
        const std::string line =
            fmt::format("{} {} ({}): {}.{}", name_of(end), id, status,
                        fact(facts, key + ".evidence"), remedy.empty() ? "" : " Remedy: " + remedy);
        findings.push_back({end, id, status, printable(line)});
      }
    }
  }
  return findings;
}

/// Neither end can see this alone.
void add_mtu_mismatch(const Run& run, std::vector<std::string>& lines) {
  const std::string client = fact(run.client, "port_mtu");
  const std::string server = fact(run.server, "port_mtu");
  if (client.empty() || server.empty() || client == server) return;
  lines.push_back(
      printable(fmt::format("both ends rdma.mtu (warn): the client's port has MTU {} and the "
                            "server's {}. Remedy: sudo ip "
                            "link set dev INTERFACE mtu 4200 (at both ends, and on every switch)",
                            client, server)));
}

bool explains_gap(const StoredFinding& finding, const Cell& cell) {
  if (!on_gpu(cell.memory(finding.end)) || finding.status == "not_applicable") return false;
  // In a guest these two are unknown and yet the first suspects.
  if (one_of(finding.id, {"pci.acs", "pci.ats", "pci.distance"})) return true;
  return finding.raised() &&
         one_of(finding.id, {"pci.link", "pci.iommu", "pci.payload", "pci.ordering",
                             "pci.data_direct", "host.virtual"});
}

bool explains_gpu_fault(const StoredFinding& finding, const CellResult& result) {
  const std::string& id = finding.id;
  const Memory memory = result.cell.memory(finding.end);
  const bool unregistered = mentions(result, {"ibv_reg", "dma-buf", "GPUDirect"});
  const bool astray =
      mentions(result, {"did not land", "completed with", "nothing has completed", "errno 524"});
  if (id == "gpu.peermem")
    return memory == Memory::kPeermem && unregistered && finding.status != "unknown";
  if (one_of(id, {"pci.iommu", "pci.acs", "pci.chipset"}))
    return astray && finding.status != "not_applicable";
  if (!finding.raised()) return false;
  if (one_of(id, {"gpu.driver", "gpu.fabric", "rdma.mofed"}))
    return mentions(result, {"no GPU", "CUDA error"});
  if (id == "gpu.dmabuf") return memory == Memory::kDmabuf && unregistered;
  if (id == "gpu.support") return unregistered;
  if (id == "gpu.bar1") return result.status == Status::kFailed && unregistered;
  return astray && one_of(id, {"pci.distance", "pci.data_direct", "host.virtual"});
}

bool bears_on_mtu(const CellResult& result) { return mentions(result, {"MTU", "mtu"}); }

bool explains_fault(const StoredFinding& finding, const CellResult& result) {
  const std::string& id = finding.id;
  if (id == "host.hugepages") return mentions(result, {"huge pages"});
  if (id == "rdma.memlock") return finding.raised() && mentions(result, {"locked-memory"});
  if (id == "rdma.mtu") return finding.raised() && bears_on_mtu(result);
  if (one_of(id, {"rdma.device", "rdma.port"}))
    return finding.raised() && result.status == Status::kFailed;
  return on_gpu(result.cell.memory(finding.end)) && explains_gpu_fault(finding, result);
}

/// The cell's own part in it: mlx5 uses ATS only for a dma-buf with relaxed ordering.
void add_cell_settings(const Run& run, const Cell& cell, std::vector<std::string>& lines) {
  for (const End end : {End::kClient, End::kServer}) {
    const Facts& facts = end == End::kClient ? run.client : run.server;
    if (!on_gpu(cell.memory(end)) || !facts.contains("check.pci.ordering")) continue;
    if (!cell.has(Axis::kRelaxedOrdering)) {
      lines.push_back(
          name_of(end) +
          " pci.ordering (warn): this cell registers GPU memory with strict ordering, which "
          "also keeps mlx5 from using ATS. Remedy: --set relaxed_ordering=true");
    }
    if (cell.memory(end) == Memory::kPeermem && fact(facts, "check.host.virtual") == "warn") {
      lines.push_back(name_of(end) +
                      " pci.ats (warn): a virtual machine needs ATS, and mlx5 does not use it for "
                      "peermem. Remedy: --set memory=host,dmabuf");
    }
  }
}

}  // namespace

std::vector<std::string> findings_relevant_to(const Run& run, const CellResult& result, bool gap) {
  std::vector<std::string> lines;
  if (!gap && result.status == Status::kOk) return lines;
  for (const StoredFinding& finding : findings_in(run)) {
    if (gap ? explains_gap(finding, result.cell) : explains_fault(finding, result))
      lines.push_back(finding.line);
  }
  if (gap) add_cell_settings(run, result.cell, lines);
  if (!gap && bears_on_mtu(result)) add_mtu_mismatch(run, lines);
  return lines;
}

std::vector<std::string> stored_findings(const Run& run) {
  std::vector<std::string> lines;
  for (const StoredFinding& finding : findings_in(run)) {
    if (finding.raised()) lines.push_back(finding.line);
  }
  add_mtu_mismatch(run, lines);
  return lines;
}

}  // namespace rdmabench
