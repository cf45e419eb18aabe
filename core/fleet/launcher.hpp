#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "system/network.hpp"

/// How a site starts a process on a node. A launcher only words the command: what it starts is
/// `rdmabench fleet --agent`, which takes all else, the token too, from standard input.
namespace rdmabench {

struct LauncherOptions {
  std::string program;                       ///< rdmabench on the nodes; empty to look for it
  std::vector<std::string> extra_arguments;  ///< more options for ssh, srun or kubectl
  /// For SSH: gives the bytes of the program to copy to the nodes that lack it. Unset to copy
  /// nothing.
  std::function<std::string()> copy_source;
};

class Launcher {
 public:
  virtual ~Launcher() = default;

  /// The nodes at hand where the user names none. May throw InputError.
  [[nodiscard]] virtual std::vector<std::string> nodes() const = 0;
  /// Readies the nodes before any is started. A node that fails gets an obstacle.
  virtual void prepare(const std::vector<std::string>& /*nodes*/, Nanoseconds /*timeout*/,
                       const std::function<void(const std::string&)>& /*log*/) {}
  [[nodiscard]] virtual std::vector<std::string> command(const std::string& node) const = 0;
  /// Why the node cannot be used, if that is known without trying.
  [[nodiscard]] virtual std::string skip_reason(const std::string& /*node*/) const { return ""; }
  /// Where servers run already: the rails that they serve, an empty name for a NIC of their choice.
  /// Empty if each pair starts its own server.
  [[nodiscard]] virtual std::vector<std::string> running_server_rails() const { return {}; }
  [[nodiscard]] virtual std::optional<HostPort> running_server(const std::string& /*node*/,
                                                               const std::string& /*rail*/) const {
    return std::nullopt;
  }
  /// How a peer reaches a node, from its own host name and the address that SSH came in on.
  [[nodiscard]] virtual std::string address(const std::string& host_name,
                                            const std::string& /*ssh_address*/) const {
    return host_name;
  }
};

std::unique_ptr<Launcher> ssh_launcher(const LauncherOptions& options);
std::unique_ptr<Launcher> slurm_launcher(const LauncherOptions& options);
bool in_slurm_allocation();

struct PodSearch {
  std::string name_space;  ///< empty for kubectl's own
  std::string selector;
  Nanoseconds wait{};  ///< for every pod to be ready
  std::function<void(const std::string&)> log;
};

/// Lists the servers' pods now. Throws CannotRun if there are none.
std::unique_ptr<Launcher> kubernetes_launcher(const LauncherOptions& options,
                                              const PodSearch& search);

}  // namespace rdmabench
