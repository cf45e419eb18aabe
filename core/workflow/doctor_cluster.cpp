#include "workflow/doctor_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "doctor/cluster.hpp"
#include "system/process.hpp"

namespace rdmabench::doctor {
namespace {

using Invocation = std::vector<std::string>;

class ClusterReader {
 public:
  explicit ClusterReader(const ClusterRequest& request)
      : kubectl_{request.program.empty() ? "kubectl" : request.program},
        name_spaces_(request.name_spaces) {
    std::ranges::sort(name_spaces_);
    name_spaces_.erase(std::ranges::unique(name_spaces_).begin(), name_spaces_.end());
    if (!request.context.empty()) {
      kubectl_.push_back("--context=" + request.context);
      cluster_.helm += " " + shell_quoted("--kube-context=" + request.context);
    }
    // Alone, so that a plugin that asks for a login asks once.
    ProcessResult nodes = call({"get", "nodes", "-o", "json"});
    if (nodes.ending == ProcessResult::Ending::kNotInstalled && request.program.empty()) {
      kubectl_[0] = "oc";
      ProcessResult again = call({"get", "nodes", "-o", "json"});
      if (again.ending != ProcessResult::Ending::kNotInstalled) nodes = std::move(again);
    }
    if (!nodes.ok() && nodes.err.find("(Forbidden)") == std::string::npos)
      throw CannotRun("cannot read the cluster: " + nodes.error);
    take("nodes", nodes);
    cluster_.kubectl =
        shell_quoted(kubectl_[0]) + (kubectl_.size() > 1 ? " " + shell_quoted(kubectl_[1]) : "");
  }

  Cluster read() {
    for (const char* resource : {kClusterPolicies, kNvidiaDrivers, kNicClusterPolicies})
      ask(resource, {"--all-namespaces"});
    for (const char* resource : {"daemonsets", "deployments"})
      ask(resource, name_spaces_.empty() ? Invocation{"--all-namespaces"} : within(name_spaces_));
    collect();
    // A large cluster has too many pods to list them all.
    ask("pods", within(name_spaces_.empty() ? operator_namespaces(cluster_) : name_spaces_));
    collect();
    read_crash_logs();
    return std::move(cluster_);
  }

 private:
  static Invocation within(Invocation name_spaces) {
    for (std::string& name_space : name_spaces) name_space.insert(0, "--namespace=");
    return name_spaces;
  }

  [[nodiscard]] ProcessResult call(const Invocation& words,
                                   Nanoseconds timeout = std::chrono::seconds(60)) const {
    Invocation all = kubectl_;
    all.insert(all.end(), words.begin(), words.end());
    return run_process(all, {.timeout = timeout});
  }

  void ask(const std::string& resource, const Invocation& scopes) {
    for (const std::string& scope : scopes) {
      asked_.emplace_back(resource, std::async(std::launch::async, [=, this] {
                            return call({"get", resource, scope, "-o", "json"});
                          }));
    }
  }

  void collect() {
    for (auto& [resource, answer] : asked_) take(resource, answer.get());
    asked_.clear();
  }

  void take(const std::string& resource, const ProcessResult& result) {
    if (result.ok()) {
      add_objects(cluster_, resource, result.out);
    } else if (resource.find('.') == std::string::npos ||
               result.err.find("doesn't have a resource type") == std::string::npos) {
      cluster_.read_errors[resource] = result.err.empty() ? result.error : last_line(result.err);
    }
  }

  /// A crashing container says why in its log, and seldom in its status. A few will do.
  void read_crash_logs() {
    constexpr std::size_t kMaxLogs = 16;
    std::vector<std::future<void>> logs;
    for (Pod& pod : cluster_.pods) {
      const auto failing = std::ranges::find_if(pod.containers, &Container::failing);
      if (failing == pod.containers.end() || !(is_validator(pod) || is_mofed(pod)) ||
          logs.size() == kMaxLogs)
        continue;
      logs.push_back(std::async(std::launch::async, [this, &pod, failing] {
        failing->message += call({"logs", "--namespace=" + pod.name_space, pod.name,
                                  "--container=" + failing->name, "--tail=50"},
                                 std::chrono::seconds(10))
                                .out;
      }));
    }
    for (std::future<void>& log : logs) log.get();
  }

  Invocation kubectl_;
  Invocation name_spaces_;
  Cluster cluster_;
  std::vector<std::pair<std::string, std::future<ProcessResult>>> asked_;
};

}  // namespace

std::vector<Check> diagnose_cluster(const ClusterRequest& request) {
  return run_checks(ClusterReader(request).read());
}

}  // namespace rdmabench::doctor
