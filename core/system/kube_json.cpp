#include "system/kube_json.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace rdmabench::kube {
namespace {

const Json& null_json() {
  static const Json null;
  return null;
}

}  // namespace

Json parse_items(std::string_view json) {
  Json list = parse_untrusted_json(json);
  if (!field_at(list, "items").is_array()) return nullptr;
  return std::move(list["items"]);
}

const Json& field_at(const Json& object, std::string_view path) {
  const Json* at = &object;
  for (const std::string& name : split(path, '.')) {
    if (!at->is_object() || !at->contains(name)) return null_json();
    at = &(*at)[name];
  }
  return *at;
}

std::string text_at(const Json& object, std::string_view path) {
  const Json& value = field_at(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

bool flag_at(const Json& object, std::string_view path, bool if_absent) {
  const Json& value = field_at(object, path);
  return value.is_boolean() ? value.get<bool>() : if_absent;
}

std::int64_t number_at(const Json& object, std::string_view path) {
  const Json& value = field_at(object, path);
  return value.is_number_integer() ? value.get<std::int64_t>() : 0;
}

const Json& list_at(const Json& object, std::string_view path) {
  static const Json none = Json::array();
  const Json& value = field_at(object, path);
  return value.is_array() ? value : none;
}

std::vector<std::string> strings_at(const Json& object, std::string_view path) {
  std::vector<std::string> strings;
  for (const Json& item : list_at(object, path)) {
    if (item.is_string()) strings.push_back(item.get<std::string>());
  }
  return strings;
}

Facts labels_at(const Json& object, std::string_view path) {
  Facts labels;
  for (const auto& item : field_at(object, path).items()) {
    if (item.value().is_string()) labels[item.key()] = item.value().get<std::string>();
  }
  return labels;
}

const Json& condition(const Json& object, std::string_view type) {
  for (const Json& entry : list_at(object, "status.conditions")) {
    if (text_at(entry, "type") == type) return entry;
  }
  return null_json();
}

bool is_ready(const Json& pod) { return text_at(condition(pod, "Ready"), "status") == "True"; }

const Json& required_terms(const Json& node_affinity) {
  return list_at(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
}

}  // namespace rdmabench::kube
