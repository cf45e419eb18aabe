// GPU memory going wrong, with the CUDA double's faults.
#include "support/old_libibverbs.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

using testing::ElementsAre;

MATCHER_P(HasFaultCode, code, "") { return arg.at("fault").at("code") == code; }

/// Both ends run in one process and share the injected fault. To test one end, a cell uses GPU
/// memory at that end only.
class GpuFaults : public ProgramTest {
 protected:
  void inject_fault(const std::string& fault) {
    environment = on_emulator_with_cuda_double() + Words{"CUDA_DOUBLE_FAULT=" + fault};
  }

  [[nodiscard]] std::vector<Json> sweep(const std::string& file, const Words& options = {},
                                        int status = 0) const {
    return cells_printed_by(command(Words{"run", file, "--set", "connect=verbs"} + options),
                            status);
  }
};

TEST_F(GpuFaults, DataThatNeverLandsFailsTheCellAndLeavesNoFigure) {
  inject_fault("never_lands");
  const auto cells =
      sweep(scenario(R"({"memory": ["host", "dmabuf:host", "host:peermem", "host:dmabuf"]},
      {"memory": "host:dmabuf", "op": ["read", "send", "write_imm", "fetch_add", "cmp_swap"]},
      {"memory": "host:dmabuf", "op": "write", "kind": "lat"},
      {"memory": "host:dmabuf", "op": "send", "transport": "ud", "size": 64, "srq": [false, true]})"),
            {}, 1);
  ASSERT_EQ(cells.size(), 12U);
  EXPECT_THAT(cells[0], IsOkAndVerified());
  for (const Json& cell : std::span(cells).subspan(1)) {
    EXPECT_THAT(cell,
                EndedAs("failed", AllOf(HasSubstr("during verification: the data did not land"),
                                        HasSubstr("IOMMU"))));
    EXPECT_EQ(cell["verified"], false);
    EXPECT_THAT(cell, HasFaultCode("data_mismatch"));
  }
  EXPECT_THAT(cells[3]["reason"], AllOf(testing::StartsWith("server"),
                                        HasSubstr("dmabuf buffer of QP 1 of 1 is untouched")));
  EXPECT_EQ(rdmabench({"compare"}).status, 1);

  const auto unchecked = sweep(scenario(R"("memory": "dmabuf")"), {"--set", "verify=false"});
  EXPECT_EQ(unchecked.at(0)["status"], "ok");
  EXPECT_EQ(unchecked.at(0)["verified"], nullptr);
}

TEST_F(GpuFaults, AMissingDriverFeatureIsNamedAndSkipsOnlyTheCellsThatNeedIt) {
  const std::string file = scenario(R"("memory": ["host", "host:peermem", "host:dmabuf"])");
  const auto skipped = [](const char* why, const char* code = "registration") {
    return AllOf(EndedAs("skipped", AllOf(testing::StartsWith("server: "), HasSubstr(why))),
                 HasFaultCode(code));
  };
  inject_fault("no_peermem");
  EXPECT_THAT(sweep(file), ElementsAre(IsOkAndVerified(), skipped("modprobe nvidia-peermem"),
                                       IsOkAndVerified()));
  inject_fault("no_dmabuf");
  EXPECT_THAT(sweep(file),
              ElementsAre(IsOkAndVerified(), IsOkAndVerified(), skipped("open kernel module")));
  environment = on_emulator_with_cuda_double("basic");
  EXPECT_THAT(sweep(file), ElementsAre(IsOkAndVerified(), IsOkAndVerified(),
                                       skipped("mlx5_emu0 cannot register a dma-buf")));
  inject_fault("no_device");
  EXPECT_THAT(sweep(file),
              ElementsAre(IsOkAndVerified(), skipped("CUDA_VISIBLE_DEVICES", "gpu_unavailable"),
                          skipped("no GPU", "gpu_unavailable")));
  inject_fault("");
  EXPECT_THAT(
      sweep(scenario(R"("memory": ["host", "peermem"])"), {"--gpu", "3"}).at(1),
      AllOf(EndedAs("skipped", HasSubstr("client: no GPU 3")), HasFaultCode("gpu_unavailable")));
}

TEST_F(GpuFaults, ALibibverbsFromBeforeDmabufSkipsOnlyThoseCells) {
  environment = on_emulator_with_cuda_double();
  environment.push_back(library_path_setting() + ":" +
                        libibverbs_without("ibv_reg_dmabuf_mr", scratch));
  EXPECT_THAT(
      sweep(scenario(R"("memory": ["host", "peermem", "dmabuf"])")),
      ElementsAre(IsOkAndVerified(), IsOkAndVerified(),
                  EndedAs("skipped", HasSubstr("no ibv_reg_dmabuf_mr; that needs rdma-core 34"))));
}

}  // namespace
}  // namespace rdmabench::test
