#pragma once

#include <filesystem>

#include "base/text.hpp"
#include "support/program.hpp"

namespace rdmabench::test {

/// For tests of `fleet` whose nodes are all this machine: a script stands in for ssh.
class StandInSshTest : public ProgramTest {
 protected:
  /// Puts an `ssh` on PATH that runs the bash script `on_node`. There $2 is the node, $3 is the
  /// remote command, and $EMULATOR has the assignments that preload the emulator.
  ///
  /// Each start appends its node and process id to bin/starts. The node `dead` cannot be reached.
  void install_ssh(std::string_view on_node, std::string_view emulator_options = "") {
    write_script("bin/ssh", R"sh(#!/bin/bash
while [ "$1" != -- ]; do shift; done
echo "$2 $$" >>"${0%/*}/starts"
printf 'a login script without a line end'
if [ "$2" = dead ]; then
  echo 'ssh: connect to host dead port 22: No route to host' >&2
  exit 255
fi
)sh" + std::string(on_node));
    scratch.write("bin/starts", "");
    std::string emulator;
    for (const std::string& word : on_emulator(emulator_options))
      emulator += " " + shell_quoted(word);
    environment = {"PATH=" + scratch.path("bin") + ":/usr/bin:/bin", "EMULATOR=" + emulator,
                   "SLURM_JOB_ID="};
  }

  void write_script(const std::string& name, std::string_view text) const {
    std::filesystem::permissions(scratch.write(name, text), std::filesystem::perms::owner_all);
  }
};

}  // namespace rdmabench::test
