#include "verbs/error_messages.hpp"

#include "support/program.hpp"

namespace rdmabench::test {
namespace {

TEST(Causes, ACompletionErrorSaysWhichEndToLookAt) {
  const auto explained = [](ibv_wc_status status) {
    ibv_wc completion{};
    completion.status = status;
    completion.vendor_err = 0x51;
    completion.qp_num = 7;
    return explain_completion(completion);
  };
  EXPECT_THAT(explained(IBV_WC_LOC_PROT_ERR),
              AllOf(HasSubstr("QP 7"), HasSubstr("status 4, vendor code 0x51"),
                    HasSubstr("this end's NIC")));
  EXPECT_THAT(explained(IBV_WC_REM_ACCESS_ERR),
              AllOf(HasSubstr("status 10"), HasSubstr("the peer's NIC")));
  EXPECT_THAT(explained(IBV_WC_RETRY_EXC_ERR), HasSubstr("check the link"));
}

TEST(Causes, AnErrnoDecidesBetweenSkippedFailedAndLost) {
  EXPECT_THROW(throw_verbs_error("call", EPROTONOSUPPORT), Unsupported);
  EXPECT_THROW(throw_verbs_error("call", EIO), Lost);
  EXPECT_THAT(
      error_of<Failure>([] { throw_verbs_error("ibv_reg_mr", ENOMEM); }),
      AllOf(testing::StartsWith("ibv_reg_mr: "), HasSubstr("errno 12"), HasSubstr("ulimit -l")));
}

}  // namespace
}  // namespace rdmabench::test
