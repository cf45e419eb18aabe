// `fleet --copy`, with a stand-in for ssh that gives each node a home of its own.
#include <filesystem>

#include "base/text.hpp"
#include "fleet/stand_in_ssh.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

/// No node sees the program at the path that `fleet` runs it from. Beyond that, a node behaves as
/// its name says.
constexpr std::string_view kNodesWithoutTheProgram = R"sh(
export HOME="$HOMES/$2" XDG_CACHE_HOME= PATH="$HOMES/$2/bin:$PATH"
case $2 in
  cut) exec < <(head -c 10) ;;
  homeless) HOME=/proc/none ;;
esac
[[ $3 != *--agent* ]] || eval "export $EMULATOR"
eval "${3//"$HIDDEN"//nowhere}"
)sh";

class FleetCopy : public StandInSshTest {
 protected:
  void SetUp() override {
    install_ssh(kNodesWithoutTheProgram, "polled");
    environment.push_back("HOMES=" + scratch.path("it's $home"));
    environment.push_back("HIDDEN=" + std::filesystem::canonical(program_file()).string());
  }

  CommandResult fleet(const Words& options) {
    return rdmabench(Words{"fleet", scenario(R"("connect": "verbs")"), "--set", "verify=false",
                           "--address", "127.0.0.1", "--threshold", "1000"} +
                     options);
  }

  /// The names of the files in a node's cache.
  [[nodiscard]] Words cached(const std::string& node) const {
    Words names;
    std::error_code none;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             scratch.path("it's $home/" + node + "/.cache"), none)) {
      if (entry.is_regular_file()) names.push_back(entry.path().filename());
    }
    return names;
  }

  /// A small stand-in for the program.
  static std::string wrapper() {
    return "#!/bin/sh\nexec " + shell_quoted(program_file()) + " \"$@\"";
  }

  std::string tarball_with(std::string_view program) const {
    scratch.write("release/rdmabench-9/bin/rdmabench", program);
    const std::string tarball = scratch.path("a:release.tar.gz");
    EXPECT_EQ(
        execute({"tar", "-czf", tarball, "-C", scratch.path("release"), "rdmabench-9"}).status, 0);
    return tarball;
  }
};

TEST_F(FleetCopy, OnlyNodesThatLackThisVersionGetItAndOnlyOnce) {
  write_script("it's $home/old/bin/rdmabench", "#!/bin/sh\necho rdmabench 0.0.1");
  write_script("it's $home/installed/bin/rdmabench", wrapper());
  const Words pairs{"--pairs", "bare:old,installed:bare"};
  EXPECT_THAT(fleet(pairs).out, HasSubstr("unreachable"));

  const CommandResult first = fleet(pairs + Words{"--copy"});
  EXPECT_EQ(first.status, 0) << first.out << first.err;
  EXPECT_THAT(first.err, HasSubstr("copied it to 2 nodes"));
  EXPECT_EQ(cached("bare"), Words{"rdmabench"});
  EXPECT_EQ(cached("old"), Words{"rdmabench"});
  EXPECT_EQ(cached("installed"), Words{});

  const CommandResult second = fleet(pairs + Words{"--copy"});
  EXPECT_EQ(second.status, 0) << second.err;
  EXPECT_THAT(second.err, HasSubstr("copied it to 0 nodes"));
}

TEST_F(FleetCopy, ANodeThatCannotTakeItIsNamedWithTheCauseAndCostsOnlyItsOwnPairs) {
  const CommandResult done = fleet({"--copy-from", tarball_with(wrapper()), "--pairs",
                                    "a:b,dead:a,cut:b,homeless:a", "--format", "json"});
  EXPECT_EQ(done.status, 1) << done.err;
  EXPECT_THAT(done.out, AllOf(HasSubstr("No route to host"), HasSubstr("the copy was cut short"),
                              HasSubstr("/proc/none")));
  EXPECT_EQ(sql("SELECT testbed FROM results WHERE status = 'ok'"), "a:mlx5_emu0->b:mlx5_emu0");
  EXPECT_EQ(cached("cut"), Words{});
}

TEST_F(FleetCopy, ATarballsProgramIsCopiedAndMustRunThere) {
  const auto copy_from = [&](const std::string& file) {
    return fleet({"--pairs", "a:b", "--copy-from", file});
  };
  EXPECT_THAT(copy_from(tarball_with(std::string("\177ELF of another machine\0", 24))).err,
              HasSubstr("the copy does not run on this"));
  EXPECT_THAT(copy_from(tarball_with("#!/bin/sh\necho rdmabench 9")).err,
              HasSubstr("the copy is rdmabench 9, but the sweep needs rdmabench "));
  EXPECT_EQ(cached("a"), Words{});
  const CommandResult not_one = copy_from(scratch.write("notes.txt", "text"));
  EXPECT_EQ(not_one.status, 2);
  EXPECT_THAT(not_one.err, HasSubstr("notes.txt is not a release tarball"));

  EXPECT_EQ(copy_from(tarball_with(wrapper())).status, 0);
  EXPECT_EQ(cached("a"), Words{"rdmabench"});
}

TEST_F(FleetCopy, ADryRunChecksTheTarballAndCopiesNothing) {
  const std::string notes = scratch.write("notes.txt", "text");
  EXPECT_EQ(fleet({"--pairs", "a:b", "--copy-from", notes, "--dry-run"}).status, 2);
  EXPECT_EQ(fleet({"--pairs", "a:b", "--copy", "--dry-run"}).status, 0);
  EXPECT_EQ(cached("a"), Words{});
}

}  // namespace
}  // namespace rdmabench::test
