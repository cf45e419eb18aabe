#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "fleet/launcher.hpp"
#include "fleet/names.hpp"
#include "model/json.hpp"
#include "system/process.hpp"

namespace rdmabench {
namespace {

struct ServerPod {
  std::string name;
  HostPort address;  ///< of the first rail
  std::vector<std::string> rails;
  std::string skip_reason;  ///< empty if it is ready
};

std::string text_at(const Json& object, const char* pointer) {
  return object.value(Json::json_pointer(pointer), "");
}

Json list_at(const Json& object, const char* pointer) {
  return object.value(Json::json_pointer(pointer), Json::array());
}

/// A DaemonSet's pod that cannot be placed, as on a node that has lost its RDMA resource, has its
/// node only in its affinity.
std::string node_of(const Json& pod) {
  const std::string placed = text_at(pod, "/spec/nodeName");
  return !placed.empty() ? placed
                         : text_at(pod,
                                   "/spec/affinity/nodeAffinity/"
                                   "requiredDuringSchedulingIgnoredDuringExecution/"
                                   "nodeSelectorTerms/0/matchFields/0/values/0");
}

/// The value of the server's argument that starts so.
std::string server_argument(const Json& pod, std::string_view start) {
  for (const Json& container : list_at(pod, "/spec/containers")) {
    for (const std::string& word : list_at(container, "/args").get<std::vector<std::string>>()) {
      if (text_at(container, "/name") == "server" && word.starts_with(start))
        return word.substr(start.size());
    }
  }
  return "";
}

std::string why_not_ready(const Json& pod) {
  std::string why = text_at(pod, "/status/phase") + " and not ready";
  for (const Json& condition : list_at(pod, "/status/conditions")) {
    if (text_at(condition, "/type") == "Ready" && text_at(condition, "/status") == "True" &&
        !text_at(pod, "/status/podIP").empty()) {
      return "";
    }
    if (text_at(condition, "/type") == "PodScheduled" && text_at(condition, "/status") == "False")
      why = "not scheduled: " + text_at(condition, "/message");
  }
  for (const char* list : {"/status/containerStatuses", "/status/initContainerStatuses"}) {
    for (const Json& container : list_at(pod, list)) {
      const std::string reason = text_at(container, "/state/waiting/reason");
      if (!container.value("ready", false)) {
        why = fmt::format("waiting for its container {}{}", text_at(container, "/name"),
                          reason.empty() ? "" : " (" + reason + ")");
      }
    }
  }
  return fmt::format("its pod {} is {}", text_at(pod, "/metadata/name"), why);
}

/// Clients start in the servers' own pods, which hold each node's NICs and GPUs, and the token.
class KubernetesLauncher final : public Launcher {
 public:
  KubernetesLauncher(const LauncherOptions& options, const PodSearch& search)
      : program_(options.program.empty() ? "rdmabench" : options.program),
        selector_(search.selector) {
    if (!search.name_space.empty()) kubectl_.push_back("--namespace=" + search.name_space);
    kubectl_.insert(kubectl_.end(), options.extra_arguments.begin(), options.extra_arguments.end());
    const auto deadline = Clock::now() + search.wait;
    for (std::string said;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
      list_pods();
      const auto ready = static_cast<std::size_t>(std::ranges::count_if(
          pods_, [](const auto& entry) { return entry.second.skip_reason.empty(); }));
      if ((ready > 0 && ready == pods_.size()) || Clock::now() >= deadline) break;
      const std::string state = fmt::format("{} of {} ready", ready, counted(pods_.size(), "pod"));
      if (std::exchange(said, state) != state)
        search.log(fmt::format("waiting up to {}: {}", format_duration(search.wait), state));
    }
    if (pods_.empty()) {
      throw CannotRun(fmt::format(
          "no pod has the labels {}; install the Helm chart, or check --namespace and --selector",
          selector_));
    }
    rails_ = pods_.begin()->second.rails;
    if (std::ranges::any_of(pods_, [&](const auto& entry) { return entry.second.rails != rails_; }))
      throw CannotRun(
          "the pods serve different rails; narrow --selector to one release, or let its update "
          "finish");
  }

  [[nodiscard]] std::vector<std::string> nodes() const override {
    std::vector<std::string> names;
    names.reserve(pods_.size());
    for (const auto& [node, pod] : pods_) names.push_back(node);
    std::ranges::sort(names, naturally_before);
    return names;
  }

  [[nodiscard]] std::vector<std::string> command(const std::string& node) const override {
    std::vector<std::string> words = kubectl_;
    words.insert(words.end(), {"exec", "--stdin", "--container=server", pod_on(node).name, "--",
                               program_, "fleet", "--agent"});
    return words;
  }

  [[nodiscard]] std::string skip_reason(const std::string& node) const override {
    return pod_on(node).skip_reason;
  }

  [[nodiscard]] std::vector<std::string> running_server_rails() const override { return rails_; }

  [[nodiscard]] std::optional<HostPort> running_server(const std::string& node,
                                                       const std::string& rail) const override {
    HostPort address = pod_on(node).address;
    address.port += static_cast<std::uint16_t>(std::ranges::find(rails_, rail) - rails_.begin());
    return address;
  }

 private:
  [[nodiscard]] ServerPod pod_on(const std::string& node) const {
    const auto found = pods_.find(node);
    return found != pods_.end()
               ? found->second
               : ServerPod{"", {}, {}, "it has no pod with the labels " + selector_};
  }

  void list_pods() {
    std::vector<std::string> words = kubectl_;
    words.insert(words.end(), {"get", "pods", "--selector=" + selector_, "--output=json"});
    const ProcessResult kubectl = run_process(words, {.timeout = std::chrono::minutes(2)});
    if (!kubectl.ok()) throw CannotRun("cannot list the servers' pods: " + kubectl.error);
    pods_.clear();
    try {
      for (const Json& pod : list_at(parse_untrusted_json(kubectl.out), "/items")) add(pod);
    } catch (const Json::exception& error) {
      throw CannotRun(fmt::format("kubectl's list of pods makes no sense: {}", error.what()));
    }
  }

  void add(const Json& pod) {
    const std::string node = node_of(pod);
    if (node.empty()) return;
    const std::string port = server_argument(pod, "--port=");
    if (port.empty()) {
      throw CannotRun(fmt::format(
          "the pod {} has no container called server with an argument --port=N; check --selector",
          text_at(pod, "/metadata/name")));
    }
    const std::string rails = server_argument(pod, "--rails=");
    ServerPod found{text_at(pod, "/metadata/name"),
                    {text_at(pod, "/status/podIP"), parse_port(port)},
                    rails.empty() ? std::vector<std::string>{""} : expand_names(rails),
                    why_not_ready(pod)};
    if (!text_at(pod, "/metadata/deletionTimestamp").empty())
      found.skip_reason = fmt::format("its pod {} is being deleted", found.name);
    // During an update a node can have two.
    if (!pod_on(node).skip_reason.empty()) pods_[node] = std::move(found);
  }

  std::vector<std::string> kubectl_{"kubectl"};
  std::string program_;
  std::string selector_;
  std::map<std::string, ServerPod> pods_;
  std::vector<std::string> rails_;
};

}  // namespace

std::unique_ptr<Launcher> kubernetes_launcher(const LauncherOptions& options,
                                              const PodSearch& search) {
  return std::make_unique<KubernetesLauncher>(options, search);
}

}  // namespace rdmabench
