#include "lab/lab.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <array>

#include "base/text.hpp"
#include "system/network.hpp"

namespace rdmabench::test {

std::string here(const std::string& script) {
  const CommandResult shell = execute({"sh", "-c", script});
  return std::string(trimmed(shell.out + shell.err));
}

std::string there(const std::string& script) {
  FileDescriptor shell;
  const bool connected = eventually([&] {
    try {
      shell = connect_to({kSideAddress, 2323}, std::chrono::seconds(5));
    } catch (const Lost&) {
      return false;
    }
    return true;
  });
  if (!connected)
    throw std::runtime_error("node 2 does not answer; run these tests with scripts/test");
  const std::string text = "exec 2>&1\n" + script + "\nexit\n";
  send(shell.get(), text.data(), text.size(), MSG_NOSIGNAL);
  std::string output;
  std::array<char, 4096> block{};
  while (wait_until_ready(shell.get(), POLLIN, std::chrono::minutes(2))) {
    const ssize_t count = recv(shell.get(), block.data(), block.size(), 0);
    if (count <= 0) return std::string(trimmed(output));
    output.append(block.data(), static_cast<std::size_t>(count));
  }
  throw std::runtime_error("node 2 hangs in: " + script);
}

namespace {

/// The server is started by a subshell that waits for it, so that it is gone soon after it dies.
constexpr const char* kStopServer = R"(
  if read -r pid </run/tmp/server.pid; then
    kill -KILL "$pid"
    while kill -0 "$pid"; do sleep 0.02; done
    rm /run/tmp/server.pid
  fi 2>/dev/null)";

}  // namespace

void LabTest::serve(const Words& options) const {
  std::string line = "env";
  for (const std::string& word : command(Words{"serve"} + options))
    line += " " + shell_quoted(word);
  const std::string log = there(fmt::format(R"(exec 2>/dev/null; {}
    : >/run/tmp/server.log
    ({} & echo $! >/run/tmp/server.pid; wait $!; echo "exit status $?") </dev/null >>/run/tmp/server.log 2>&1 &
    until grep -q -e listening -e 'exit status' /run/tmp/server.log; do sleep 0.1; done
    cat /run/tmp/server.log)",
                                            kStopServer, line));
  ASSERT_THAT(log, HasSubstr("listening"));
}

void LabTest::signal_server(std::string_view name) {
  ASSERT_EQ(there(fmt::format("read -r pid </run/tmp/server.pid; kill -{} $pid", name)), "");
}

std::vector<Json> LabTest::sweep(const std::string& file, const Words& options, int status) const {
  return cells_printed_by(run_command(file, options), status);
}

void LabTest::change(int node, const std::string& script, const std::string& undo) {
  undo_.emplace(undo_.begin(), node, undo);
  ASSERT_EQ((node == 1 ? here : there)(script), "");
}

void LabTest::drop(const std::string& share, const std::string& selector) {
  change(1,
         fmt::format(R"(
    tc qdisc add dev eth0 root handle 1: prio priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
    tc qdisc add dev eth0 parent 1:2 netem loss {}
    tc filter add dev eth0 parent 1: protocol ip prio 1 u32 match u32 1 0xffffff at 32 flowid 1:1
    tc filter add dev eth0 parent 1: protocol ip prio 2 u32 {} flowid 1:2)",
                     share, selector),
         "tc qdisc del dev eth0 root");
}

void LabTest::TearDown() {
  if (HasFailure()) std::cerr << "The server's log:\n" << server_log() << "\n";
  there(kStopServer);
  for (const auto& [node, script] : undo_) (node == 1 ? here : there)(script);
}

}  // namespace rdmabench::test
