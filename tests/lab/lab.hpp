#pragma once

#include "support/program.hpp"

/// These tests run on node 1 of a two-node lab, as the client. The server runs on node 2.
namespace rdmabench::test {

/// Node 2's addresses on the RDMA cable, and on the other, which no test breaks.
inline constexpr const char* kFabricAddress = "192.0.2.2";
inline constexpr const char* kSideAddress = "198.51.100.2";

/// Each runs a shell script and returns what it printed.
std::string here(const std::string& script);
std::string there(const std::string& script);

class LabTest : public ProgramTest {
 protected:
  /// Replaces any server on node 2, and returns once the new one listens.
  void serve(const Words& options = {"--no-auth"}) const;
  static std::string server_log() { return there("cat /run/tmp/server.log"); }
  static void signal_server(std::string_view name);

  [[nodiscard]] Words run_command(const std::string& file, const Words& options = {}) const {
    return command(Words{"run", file, "--server", server} + options);
  }
  /// Runs the scenario, expects this exit status, and returns its cells.
  [[nodiscard]] std::vector<Json> sweep(const std::string& file, const Words& options = {},
                                        int status = 0) const;

  /// Runs the script now, on node 1 or 2, and its undoing when the test ends.
  void change(int node, const std::string& script, const std::string& undo);
  /// Loses this share of the packets from node 1 that a tc u32 selector matches, but not rdma_cm's.
  void drop(const std::string& share, const std::string& selector);
  void TearDown() override;

  std::string server = kFabricAddress;

 private:
  std::vector<std::pair<int, std::string>> undo_;
};

}  // namespace rdmabench::test
