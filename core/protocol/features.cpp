#include "protocol/features.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/version.hpp"
#include "protocol/wire.hpp"

namespace rdmabench {
namespace {

/// Release 0.1.0 sends no list, so this is its list. It never changes.
constexpr std::string_view kFeaturesOfRelease01 =
    "axis:op axis:op=write axis:op=write_imm axis:op=read axis:op=send axis:op=fetch_add "
    "axis:op=cmp_swap axis:kind axis:kind=bw axis:kind=lat axis:size axis:qps axis:threads "
    "axis:mtu "
    "axis:tos axis:sl axis:client_memory axis:client_memory=host axis:client_memory=peermem "
    "axis:client_memory=dmabuf axis:server_memory axis:server_memory=host "
    "axis:server_memory=peermem axis:server_memory=dmabuf axis:connect axis:connect=rdma_cm "
    "axis:connect=verbs axis:transport axis:transport=rc axis:transport=uc axis:transport=ud "
    "axis:bidirectional axis:tx_depth axis:post_list axis:cq_mod axis:inline axis:srq "
    "axis:relaxed_ordering axis:hugepages axis:immediate axis:outstanding "
    "setting:repetitions setting:warmup setting:duration setting:iterations setting:timeout "
    "setting:verify setting:precision setting:max_repetitions setting:seed "
    "request:open request:prepare request:connect request:start request:stop request:verify "
    "request:reset request:tell request:bye";

std::string version_in(const Json& hello) {
  const Json version = hello.value("version", Json());
  return version.is_string() ? printable(version.get<std::string>().substr(0, 32)) : "unknown";
}

std::string choice_text(Axis axis, AxisValue value) {
  return fmt::format("{}={}", info(axis).name, value_text(axis, value));
}

}  // namespace

Features Features::ours() {
  Features features;
  features.version_ = kVersion;
  for (const AxisInfo& row : all_axes()) {
    features.names_.insert(fmt::format("axis:{}", row.name));
    for (AxisValue value = 0; row.type == AxisType::kChoice && value <= row.max; ++value)
      features.names_.insert("axis:" + choice_text(row.axis, value));
  }
  for (const std::string& name : setting_names()) features.names_.insert("setting:" + name);
  for (const std::string& type : request_types()) features.names_.insert("request:" + type);
  return features;
}

Features Features::from_hello(const Json& hello) {
  Features features;
  features.version_ = version_in(hello);
  for (const Json& name : hello.value("features", Json(split(kFeaturesOfRelease01, ' ')))) {
    if (name.is_string()) features.names_.insert(name.get<std::string>());
  }
  return features;
}

bool Features::has_axis(std::string_view name) const {
  return names_.contains(fmt::format("axis:{}", name));
}

bool Features::has_request(std::string_view type) const {
  return names_.contains(fmt::format("request:{}", type));
}

void Features::require(const Cell& cell, End end) const {
  for (const AxisInfo& row : all_axes()) {
    const AxisValue value = cell[row.axis];
    if (value == kUnset || value == row.default_value) continue;
    if (!has_axis(row.name))
      throw upgrade_needed(end, version_, fmt::format("the axis {}", row.name));
    if (row.type == AxisType::kChoice && !has_axis(choice_text(row.axis, value)))
      throw upgrade_needed(end, version_, choice_text(row.axis, value));
  }
  for (const auto& [name, value] : cell.unknown_axes) {
    if (!has_axis(name)) throw upgrade_needed(end, version_, "the axis " + name);
  }
}

void Features::require(const RunSettings& settings, End end) const {
  for (const SettingInfo& row : all_settings()) {
    const bool listed = names_.contains(fmt::format("setting:{}", row.name));
    if (!listed && row.get(settings) != row.get(RunSettings()))
      throw upgrade_needed(end, version_, fmt::format("the setting {}", row.name));
  }
}

Unsupported upgrade_needed(End end, std::string_view version, std::string_view what) {
  return {FaultCode::kUpgradeNeeded,
          fmt::format("rdmabench {} does not know {}; upgrade the {}", version,
                      printable(what.substr(0, 100)), name_of(end))};
}

Json make_hello() {
  return {{"type", "hello"},
          {"protocol", kProtocolVersion},
          {"version", kVersion},
          {"features", Features::ours().names()}};
}

std::string protocol_mismatch(const Json& hello, End peer) {
  const Json protocol = hello.value("protocol", Json());
  if (protocol == kProtocolVersion) return "";
  return fmt::format(
      "the {} speaks protocol {} (rdmabench {}) and the {} protocol {} (rdmabench {}); install the "
      "same release at both ends",
      name_of(peer), json_text(protocol).substr(0, 32), version_in(hello), name_of(other(peer)),
      kProtocolVersion, kVersion);
}

}  // namespace rdmabench
