#include "system/process.hpp"

#include "support/program.hpp"
#include "support/sample_run.hpp"

namespace rdmabench::test {
namespace {

TEST(RunProcess, PassesWordsInputAndEnvironmentAsTheyAre) {
  const std::string awkward(kAwkwardText);
  const ProcessResult result =
      run_process({"sh", "-c", R"(printf %s "$1$HOME"; cat >&2)", "sh", awkward},
                  {.input = "in", .environment = {{"HOME", "/else where"}}});
  EXPECT_TRUE(result.ok()) << result.error;
  EXPECT_EQ(result.out, awkward + "/else where");
  EXPECT_EQ(result.err, "in");
}

TEST(RunProcess, MovesMoreThanAPipeHoldsAndSurvivesAProgramThatDoesNotRead) {
  const std::string much(3'000'000, 'x');
  EXPECT_TRUE(run_process({"cat"}, {.input = much}).out == much);
  EXPECT_TRUE(run_process({"sh", "-c", "exec <&-; sleep 0.1"}, {.input = much}).ok());
}

TEST(RunProcess, SaysHowAProgramFailed) {
  const auto failed = run_process({"sh", "-c", "echo first >&2; echo last >&2; exit 7"});
  EXPECT_EQ(failed.status, 7);
  EXPECT_EQ(failed.error, "sh ended with status 7: last");
  EXPECT_EQ(run_process({"sh", "-c", "kill -9 $$"}).error, "sh was killed by signal 9");
  const auto absent = run_process({"no-such-program"});
  EXPECT_EQ(absent.ending, ProcessResult::Ending::kNotInstalled);
  EXPECT_EQ(absent.error, "no-such-program is not installed, or not on PATH");
  EXPECT_THAT(run_process({"/dev/null"}).error, HasSubstr("Permission denied"));
  const auto slow = run_process({"sleep", "600"}, {.timeout = std::chrono::milliseconds(50)});
  EXPECT_EQ(slow.ending, ProcessResult::Ending::kTimedOut);
  EXPECT_EQ(slow.error, "sleep did not finish within 50 ms");
}

}  // namespace
}  // namespace rdmabench::test
