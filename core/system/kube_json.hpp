#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/json.hpp"

/// Reads the fields of Kubernetes objects. A path has dots between its names: `spec.nodeName`.
/// Kubernetes leaves out empty fields, so one that is absent, or of another type, reads as empty.
namespace rdmabench::kube {

/// The array of objects in the output of `kubectl get RESOURCE -o json`. Null if the text is not
/// such a list.
Json parse_items(std::string_view json);

/// Null if it is absent.
const Json& field_at(const Json& object, std::string_view path);
std::string text_at(const Json& object, std::string_view path);
bool flag_at(const Json& object, std::string_view path, bool if_absent = false);
std::int64_t number_at(const Json& object, std::string_view path);
/// Always an array.
const Json& list_at(const Json& object, std::string_view path);
/// The strings of an array, such as a container's `args`.
std::vector<std::string> strings_at(const Json& object, std::string_view path);
/// An object of strings, such as `metadata.labels`.
Facts labels_at(const Json& object, std::string_view path);

/// The entry of `status.conditions` with this type, such as `Ready`. Null if there is none.
const Json& condition(const Json& object, std::string_view type);
/// Whether a pod's `Ready` condition is true.
bool is_ready(const Json& pod);

/// The terms of a required node affinity. A node must match one of them.
const Json& required_terms(const Json& node_affinity);

}  // namespace rdmabench::kube
