// What a run stores, and which of it a cell points to.
#include "doctor/relevant_findings.hpp"

#include "doctor/fake_sysfs_node.hpp"
#include "doctor/run_facts.hpp"

namespace rdmabench::test {
namespace {

using testing::StartsWith;

Facts stored_of(const FakeSysfsNode& node, SurveyScope::Gpus gpus = SurveyScope::Gpus::kNeeded) {
  SystemTree tree(node.path());
  return doctor::facts_to_store(survey_node(tree, {"mlx5_0", 1, std::nullopt, gpus}, {}));
}

CellResult cell_that(Status status, Memory server, const std::string& reason = "") {
  CellResult result;
  result.cell[Axis::kServerMemory] = static_cast<AxisValue>(server);
  result.cell = with_defaults(result.cell);
  result.status = status;
  result.fault.text = reason;
  return result;
}

TEST_F(DoctorNode, ARunStoresThePathAndTheFindings) {
  set_link(kGpu, "max", "16.0", 16);
  set_link(kGpu, "current", "2.5", 16);
  Facts facts = stored_of(*this);
  EXPECT_EQ(facts["driver"], "mlx5_core 24.10-1.1.4");
  EXPECT_EQ(facts["nic_pcie"], "Gen5 x16");
  EXPECT_EQ(facts["gpu_pcie"], "Gen4 x16");
  EXPECT_EQ(facts["pcie_mps"], "256");
  EXPECT_EQ(facts["gpu_distance"], "PIX");
  EXPECT_EQ(facts["check.pci.acs"], "pass");
  EXPECT_FALSE(facts.contains("check.pci.acs.evidence"));
  EXPECT_THAT(facts["check.pci.link.evidence"], HasSubstr("225.6 Gb/s"));

  facts = stored_of(*this, SurveyScope::Gpus::kIgnore);
  EXPECT_EQ(facts["check.pci.link"], "pass");
  EXPECT_FALSE(facts.contains("gpu_pcie") || facts.contains("check.gpu.driver"));
  make_guest();
  facts = stored_of(*this);
  EXPECT_EQ(facts["gpu_pcie"], "Gen4 x16");
  EXPECT_FALSE(facts.contains("gpu_distance") || facts.contains("pcie_mps"));
}

TEST_F(DoctorNode, ACellListsOnlyTheFindingsRelevantToIt) {
  ::rdmabench::Run run;
  put_in_group(kNic, "13", "DMA");
  run.client = stored_of(*this);  // has no GPU memory in these cells
  remove("sys/module/nvidia_peermem");
  write("sys/class/net/net0/mtu", "1500");
  set_words(kNic, {{kDeviceControl, 0x2030}});
  run.server = stored_of(*this);
  const auto bearing = [&](Status status, Memory memory, const std::string& reason) {
    return findings_relevant_to(run, cell_that(status, memory, reason), false);
  };
  EXPECT_THAT(
      bearing(Status::kSkipped, Memory::kPeermem, "server: ibv_reg_mr of GPU memory: Bad address"),
      testing::ElementsAre(
          AllOf(StartsWith("server gpu.peermem (not_applicable): nvidia_peermem is not loaded"),
                HasSubstr(". Remedy: sudo modprobe nvidia-peermem"))));
  EXPECT_THAT(bearing(Status::kFailed, Memory::kDmabuf, "the data did not land"),
              testing::ElementsAre(StartsWith("server pci.iommu (warn)")));
  EXPECT_THAT(bearing(Status::kSkipped, Memory::kPeermem, "too many QPs"), testing::IsEmpty());
  EXPECT_THAT(bearing(Status::kFailed, Memory::kHost, "the data did not land"), testing::IsEmpty());
  EXPECT_THAT(bearing(Status::kSkipped, Memory::kHost, "too few huge pages"),
              testing::Contains(HasSubstr("nr_hugepages")));

  CellResult slow = cell_that(Status::kOk, Memory::kDmabuf);
  EXPECT_THAT(findings_relevant_to(run, slow, false), testing::IsEmpty());
  EXPECT_THAT(
      findings_relevant_to(run, slow, true),
      testing::ElementsAre(StartsWith("server pci.iommu"), StartsWith("server pci.payload")));
  slow.cell[Axis::kRelaxedOrdering] = 0;
  EXPECT_THAT(findings_relevant_to(run, slow, true).back(), HasSubstr("relaxed_ordering=true"));

  run.client["port_mtu"] = "4096";
  run.server["port_mtu"] = "1024";
  EXPECT_THAT(bearing(Status::kSkipped, Memory::kHost, "the path's MTU is 1024"),
              testing::ElementsAre(StartsWith("server rdma.mtu (warn)"),
                                   HasSubstr("4096 and the server's 1024")));
  EXPECT_THAT(stored_findings(run),
              testing::ElementsAre(StartsWith("client pci.iommu"), StartsWith("server pci.iommu"),
                                   StartsWith("server pci.payload"), StartsWith("server rdma.mtu"),
                                   StartsWith("both ends rdma.mtu")));
  EXPECT_THAT(stored_findings(::rdmabench::Run()), testing::IsEmpty());
}

TEST_F(DoctorNode, AGapInAGuestPointsToWhatOnlyTheHostKnows) {
  make_guest();
  ::rdmabench::Run run;
  run.server = stored_of(*this);
  EXPECT_THAT(findings_relevant_to(run, cell_that(Status::kOk, Memory::kPeermem), true),
              testing::ElementsAre(StartsWith("server host.virtual (warn)"),
                                   StartsWith("server pci.ats (warn)"),
                                   StartsWith("server pci.acs (unknown)"),
                                   StartsWith("server pci.distance (unknown)"),
                                   HasSubstr("does not use it for peermem")));
}

}  // namespace
}  // namespace rdmabench::test
