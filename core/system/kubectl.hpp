#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace rdmabench {

/// The result of `kubectl get RESOURCE -o json`.
struct KubectlReply {
  enum class Status {
    kOk,
    kNotInstalled,    ///< the program is not on PATH
    kForbidden,       ///< the cluster answered, but this user may not list the resource
    kNoSuchResource,  ///< the cluster answered, but has no resource of this type
    kFailed,
  };

  Status status = Status::kOk;
  std::string json;    ///< to be read with system/kube_json.hpp
  std::string error;   ///< one line: how the program ended, and its last message
  std::string reason;  ///< that last message alone, or `error` if there was none
};

/// Reaches a Kubernetes cluster through the user's own kubectl, and so with the user's credentials.
/// It may be called from several threads at once.
class Kubectl {
 public:
  using Argv = std::vector<std::string>;

  /// `options`, such as `--context=NAME`, come before the verb of every command.
  Kubectl(const std::string& program, const Argv& options);

  /// `filters` are options such as `--selector=LABELS` and `--all-namespaces`.
  [[nodiscard]] KubectlReply get(const std::string& resource, const Argv& filters,
                                 Nanoseconds timeout) const;

  /// The last lines of a container's log. Empty if they cannot be read.
  [[nodiscard]] std::string log_tail(const std::string& name_space, const std::string& pod,
                                     const std::string& container) const;

  /// The command line that runs `command` in a container, with standard input passed to it.
  [[nodiscard]] Argv exec_command(const std::string& pod, const std::string& container,
                                  const Argv& command) const;

  /// The program and its options, quoted for a shell: the start of a command shown to the user.
  [[nodiscard]] std::string shell_prefix() const;

 private:
  [[nodiscard]] Argv command_line(std::initializer_list<Argv> parts) const;

  Argv prefix_;
};

}  // namespace rdmabench
