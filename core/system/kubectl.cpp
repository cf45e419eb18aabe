#include "system/kubectl.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "system/process.hpp"

namespace rdmabench {
namespace {

/// kubectl exits with 1 for every error, so only its message tells them apart.
KubectlReply::Status kubectl_status(const ProcessResult& result) {
  using Reply = KubectlReply::Status;
  const auto says = [&](const char* words) { return result.err.find(words) != std::string::npos; };
  if (result.ok()) return Reply::kOk;
  if (result.ending == ProcessResult::Ending::kNotInstalled) return Reply::kNotInstalled;
  if (says("doesn't have a resource type")) return Reply::kNoSuchResource;
  return says("(Forbidden)") ? Reply::kForbidden : Reply::kFailed;
}

}  // namespace

Kubectl::Kubectl(const std::string& program, const Argv& options) : prefix_{program} {
  prefix_.insert(prefix_.end(), options.begin(), options.end());
}

Kubectl::Argv Kubectl::command_line(std::initializer_list<Argv> parts) const {
  Argv words = prefix_;
  for (const Argv& part : parts) words.insert(words.end(), part.begin(), part.end());
  return words;
}

KubectlReply Kubectl::get(const std::string& resource, const Argv& filters,
                          Nanoseconds timeout) const {
  ProcessResult result = run_process(
      command_line({Argv{"get", resource}, filters, Argv{"-o", "json"}}), {.timeout = timeout});
  return {kubectl_status(result), std::move(result.out), result.error,
          result.ok() || result.err.empty() ? result.error : last_line(result.err)};
}

std::string Kubectl::log_tail(const std::string& name_space, const std::string& pod,
                              const std::string& container) const {
  const Argv logs{"logs", "--namespace=" + name_space, pod, "--container=" + container,
                  "--tail=50"};
  return run_process(command_line({logs}), {.timeout = std::chrono::seconds(10)}).out;
}

Kubectl::Argv Kubectl::exec_command(const std::string& pod, const std::string& container,
                                    const Argv& command) const {
  return command_line({Argv{"exec", "--stdin", "--container=" + container, pod, "--"}, command});
}

std::string Kubectl::shell_prefix() const {
  Argv words(prefix_.size());
  std::ranges::transform(prefix_, words.begin(), shell_quoted);
  return joined(words, " ");
}

}  // namespace rdmabench
