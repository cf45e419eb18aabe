#include "cli/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/node_options.hpp"
#include "doctor/node.hpp"
#include "system/driver_answers.hpp"

namespace rdmabench {
namespace doctor {
namespace {

void refuse_contradictions(const Arguments& arguments) {
  const bool cluster = arguments.has("kubernetes");
  for (const char* name : {"root", "snapshot", "probe", "device", "ib-port", "gpu"}) {
    if (cluster && arguments.has(name))
      throw InputError(
          fmt::format("--{} is for a node, and --kubernetes for a cluster; give one", name));
  }
  for (const char* name : {"kubectl", "context", "namespace"}) {
    if (!cluster && arguments.has(name))
      throw InputError(fmt::format("--{} needs --kubernetes", name));
  }
  for (const char* name : {"root", "snapshot", "kubectl", "context", "namespace"}) {
    if (std::ranges::count(arguments.all(name), "") > 0)
      throw InputError(fmt::format("--{}: the value is empty", name));
  }
  if (arguments.has("root") && arguments.has("probe"))
    throw InputError("--probe tries this node's devices, so it cannot go with --root");
}

ExitStatus print_diagnosis(const std::vector<Check>& checks, const NodeSurvey* node, bool json) {
  print_result(json ? diagnosis_json(checks, node) : diagnosis_text(checks, node));
  const auto failed = [](const Check& check) { return check.result.status == CheckStatus::kFail; };
  return std::ranges::any_of(checks, failed) ? ExitStatus::kFinding : ExitStatus::kOk;
}

ExitStatus diagnose_node(const Arguments& arguments, bool json) {
  const NodeOptions options = node_options(arguments);
  const SurveyScope scope{options.device.name, options.device.port, options.gpu};
  SystemTree tree =
      arguments.parsed("root", [](const std::string& root) { return SystemTree(root); })
          .value_or(SystemTree());
  const auto snapshot = arguments.parsed("snapshot", [](const std::string& directory) {
    require_empty_directory(directory);
    return directory;
  });

  NodeSurvey node = survey_node(
      tree, scope,
      arguments.has("root") ? parse_answers(tree.text(kAnswersFile)) : query_drivers(scope.device));
  if (arguments.has("probe"))
    node.answers.merge(probe_this_node(options, node.answer("cuda.result") == "0"));
  if (snapshot) {
    tree.add(kAnswersFile, answers_text(node.answers));
    tree.save(*snapshot);
    print_note("Saved what was read. To diagnose it: rdmabench doctor --root " +
               shell_quoted(*snapshot));
  }
  return print_diagnosis(run_checks(node), &node, json);
}

ExitStatus diagnose(const Arguments& arguments) {
  refuse_operands(arguments);
  refuse_contradictions(arguments);
  const bool json = format_option(arguments, {"text", "json"}) == "json";
  if (!arguments.has("kubernetes")) return diagnose_node(arguments, json);
  return print_diagnosis(run_checks(read_cluster(arguments)), nullptr, json);
}

}  // namespace
}  // namespace doctor

Command doctor_command() {
  return {"doctor",
          "",
          "Say why RDMA or GPUDirect is broken or slow here",
          {{"probe", "", "Also move data through each kind of memory, and time copies to the GPU"},
           {"snapshot", "DIR", "Save what was read in a new directory, for a support ticket"},
           {"root", "DIR", "Diagnose such a snapshot, in place of this node"},
           {"ib-port", "N", "Look only at this port", 'i'},
           {"kubernetes", "", "Diagnose the GPU and Network Operators of a cluster, reading only"},
           {"kubectl", "PROGRAM", "For --kubernetes (default: kubectl, else oc)"},
           {"context", "NAME", "For --kubernetes (default: kubectl's current one)"},
           {"namespace", "NAME", "For --kubernetes: look only here; may be repeated", 'n'}},
          doctor::diagnose};
}

}  // namespace rdmabench
