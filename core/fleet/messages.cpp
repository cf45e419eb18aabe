#include "fleet/messages.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "model/json.hpp"

namespace rdmabench {
namespace {

Json state_json(const CellResult& result) {
  return {{"cell", result.cell},
          {"scenario", result.scenario},
          {"status", name_of(result.status)},
          {"reason", result.fault.text},
          {"pending", result.pending},
          {"verified", flag_or_null(result.verified)},
          {"settled", flag_or_null(result.precision_reached)},
          {"effective", result.effective},
          {"method", result.method},
          {"samples", result.samples}};
}

CellResult state_from(const Json& json) {
  const auto flag = [&](const char* name) {
    return json.at(name).is_null() ? std::nullopt : std::optional(json.at(name).get<bool>());
  };
  CellResult result;
  json.at("cell").get_to(result.cell);
  json.at("scenario").get_to(result.scenario);
  result.status = parse_status(json.at("status").get<std::string>());
  json.at("reason").get_to(result.fault.text);
  json.at("pending").get_to(result.pending);
  result.verified = flag("verified");
  result.precision_reached = flag("settled");
  json.at("effective").get_to(result.effective);
  json.at("method").get_to(result.method);
  json.at("samples").get_to(result.samples);
  return result;
}

}  // namespace

std::string to_line(const AgentRequest& request) {
  Json cells = Json::array();
  for (const CellResult& result : request.plan.cells) cells.push_back(state_json(result));
  return json_text({{"end", name_of(request.end)},
                    {"host", request.address.host},
                    {"port", request.address.port},
                    {"token", request.token},
                    {"rail", request.rail},
                    {"options", request.options},
                    {"patience", request.timeout.count()},
                    {"scenarios", request.plan.scenarios},
                    {"cells", cells}}) +
         "\n";
}

AgentRequest parse_agent_request(std::string_view line) {
  try {
    const Json json = parse_untrusted_json(line);
    AgentRequest request;
    request.end = json.at("end") == "server" ? End::kServer : End::kClient;
    json.at("host").get_to(request.address.host);
    json.at("port").get_to(request.address.port);
    json.at("token").get_to(request.token);
    json.at("rail").get_to(request.rail);
    json.at("options").get_to(request.options);
    request.timeout = Nanoseconds(json.at("patience").get<std::int64_t>());
    json.at("scenarios").get_to(request.plan.scenarios);
    for (const Json& cell : json.at("cells")) {
      if (request.plan.cells.emplace_back(state_from(cell)).scenario >=
          request.plan.scenarios.size())
        throw InputError("the order has a cell without a scenario");
    }
    return request;
  } catch (const Json::exception&) {
    // Without the parser's message, which may quote the token.
    throw InputError("--agent is for `rdmabench fleet` to start, and that was no order from it");
  }
}

std::string to_line(const AgentMessage& message) {
  Json json{{"rdmabench", message.kind}, {"facts", message.facts}};
  if (message.kind == AgentMessage::Kind::kStarted) json["server"] = message.server;
  if (message.kind == AgentMessage::Kind::kCell)
    json.update({{"position", message.position}, {"result", state_json(message.result)}});
  return json_text(json) + "\n";
}

std::optional<AgentMessage> parse_agent_message(std::string_view line) {
  if (!line.starts_with(R"({"rdmabench":)")) return std::nullopt;
  AgentMessage message;
  try {
    const Json json = parse_untrusted_json(line);
    json.at("rdmabench").get_to(message.kind);
    json.at("facts").get_to(message.facts);
    if (message.kind == AgentMessage::Kind::kStarted) json.at("server").get_to(message.server);
    if (message.kind == AgentMessage::Kind::kCell) {
      json.at("position").get_to(message.position);
      message.result = state_from(json.at("result"));
    }
  } catch (const std::exception& error) {
    // Skipping it would lose a result in silence.
    message.kind = AgentMessage::Kind::kError;
    message.facts = {{"reason", std::string("a message arrived damaged: ") + error.what()}};
  }
  return message;
}

}  // namespace rdmabench
