#include "scenario/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace rdmabench {
namespace {

struct NamedMetric {
  std::string_view name;
  Metric metric;
  double (*parse)(std::string_view);
};

constexpr std::array<NamedMetric, 9> kExpectable{{
    {"bandwidth", Metric::kBandwidth, parse_gbps},
    {"message_rate", Metric::kMessageRate, parse_mpps},
    {"latency", Metric::kLatAvg, parse_microseconds},
    {"latency_min", Metric::kLatMin, parse_microseconds},
    {"latency_median", Metric::kLatMedian, parse_microseconds},
    {"latency_p99", Metric::kLatP99, parse_microseconds},
    {"latency_p999", Metric::kLatP999, parse_microseconds},
    {"latency_max", Metric::kLatMax, parse_microseconds},
    {"loss", Metric::kLoss, parse_percent},
}};

NamedMetric parse_metric(std::string_view text) {
  for (const NamedMetric& row : kExpectable) {
    if (same_name(row.name, text) || same_name(field_of(row.metric), text)) return row;
  }
  throw InputError(fmt::format("\"{}\" is no metric; {}", printable(text),
                               spelling_hint(text, expectation_metrics())));
}

double parse_ratio(std::string_view text) {
  const double ratio = text.ends_with('%') ? parse_percent(text) / 100 : parse_number(text);
  if (ratio <= 0) throw InputError("a ratio must be above 0");
  return ratio;
}

Expectation read_expectation(const JsonNode& rule) {
  rule.reject_unknown_keys(
      {"where", "metric", "min", "max", "relative_to", "min_ratio", "max_ratio"});
  const NamedMetric metric = rule.require("metric").parsed(parse_metric);
  const auto limit = [&](std::string_view key, double (*parse)(std::string_view)) {
    const JsonNode* node = rule.find(key);
    return node == nullptr ? std::nullopt : std::optional(node->parsed(parse));
  };
  // Member by member: GCC 12 destroys a nested aggregate twice if a later initialiser throws.
  Expectation expectation;
  expectation.where.place = rule.place;
  expectation.metric = metric.metric;
  expectation.min = limit("min", metric.parse);
  expectation.max = limit("max", metric.parse);
  expectation.min_ratio = limit("min_ratio", parse_ratio);
  expectation.max_ratio = limit("max_ratio", parse_ratio);
  if (const JsonNode* where = rule.find("where"))
    expectation.where = {parse_selector(*where), where->place};
  if (const JsonNode* baseline = rule.find("relative_to")) {
    expectation.relative_to = Matrix(*baseline);
    if (expectation.relative_to->empty() || expectation.relative_to->size() != 1) {
      baseline->fail("give one value for each axis in which the baseline differs");
    }
  }
  const bool has_ratio = expectation.min_ratio || expectation.max_ratio;
  if (has_ratio != expectation.relative_to.has_value()) {
    rule.fail(R"("relative_to" and "min_ratio" or "max_ratio" go together)");
  }
  if (!has_ratio && !expectation.min && !expectation.max) {
    rule.fail(R"(the rule sets no limit; give "min", "max" or "min_ratio")");
  }
  return expectation;
}

RunSettings read_settings(const JsonNode& run) {
  run.reject_unknown_keys(setting_names());
  if (run.find("duration") != nullptr && run.find("iterations") != nullptr) {
    run.require("iterations").fail(R"(give "duration" or "iterations", not both)");
  }
  RunSettings settings;
  for (const JsonNode& member : run.children) apply_setting(member, settings);
  return settings;
}

std::vector<const JsonNode*> section(const JsonNode& root, std::string_view name) {
  const JsonNode* node = root.find(name);
  return node == nullptr ? std::vector<const JsonNode*>{} : node->elements();
}

std::string file_stem(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

}  // namespace

std::vector<std::string> expectation_metrics() {
  std::vector<std::string> names;
  names.reserve(kExpectable.size());
  for (const NamedMetric& row : kExpectable) names.emplace_back(row.name);
  return names;
}

void apply_setting(const JsonNode& member, RunSettings& settings) {
  member.parsed([&](std::string_view text) { find_setting(member.key)->set(settings, text); });
}

Scenario parse_scenario(std::string_view bytes, const std::string& origin) {
  Scenario scenario;
  scenario.origin = origin;
  scenario.record.text = to_utf8(bytes);
  const JsonNode root = parse_document(scenario.record.text, origin);
  root.reject_unknown_keys(
      {"name", "description", "run", "matrix", "exclude", "include", "expect", "$schema"});

  const JsonNode* name = root.find("name");
  scenario.record.name = name != nullptr ? name->scalar() : file_stem(origin);
  if (const JsonNode* run = root.find("run")) scenario.record.settings = read_settings(*run);
  for (const JsonNode* matrix : section(root, "matrix")) scenario.matrices.emplace_back(*matrix);
  for (const JsonNode* matrix : section(root, "include")) scenario.include.emplace_back(*matrix);
  for (const JsonNode* selector : section(root, "exclude")) {
    scenario.exclude.push_back({parse_selector(*selector), selector->place});
  }
  for (const JsonNode* rule : section(root, "expect"))
    scenario.expect.push_back(read_expectation(*rule));
  if (scenario.matrices.empty() && scenario.include.empty()) {
    root.fail(R"(the scenario has no cells; give it a "matrix")");
  }
  return scenario;
}

}  // namespace rdmabench
