#include "protocol/handshake.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "protocol/secrets.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

constexpr Nanoseconds kHandshakeTimeout = std::chrono::seconds(5);
constexpr Nanoseconds kProbeConnectTimeout = std::chrono::seconds(1);

Json next_message(Channel& channel, const std::string& who) {
  const auto deadline = Clock::now() + kHandshakeTimeout;
  while (!channel.has_message()) {
    check_for_stop_signal();
    if (Clock::now() > deadline)
      throw Lost(who + " does not answer: it is frozen, or it is not rdmabench");
    channel.wait();
  }
  return channel.take();
}

std::string text_in(const Json& message, const char* key) {
  const Json value = message.value(key, Json());
  return value.is_string() ? printable(value.get<std::string>()) : "";
}

}  // namespace

ServerConnection connect_to_server(const HostPort& server, const std::string& token) {
  const std::string who = "the server at " + server.text();
  auto channel = std::make_unique<Channel>(connect_to(server, kHandshakeTimeout), who);
  const Json theirs = next_message(*channel, who);
  Json ours = make_hello();
  if (!token.empty()) ours["answer"] = challenge_response(text_in(theirs, "challenge"), token);
  const std::string mismatch = protocol_mismatch(theirs, End::kServer);
  try {
    channel->send(ours);  // on a mismatch too, so that the server can log both versions
  } catch (const PeerLost&) {
    if (mismatch.empty()) throw;
  }
  if (!mismatch.empty()) throw CannotRun(mismatch);

  const Json answer = next_message(*channel, who);
  if (type_of(answer) == "busy") {
    throw Busy(fmt::format("{} is busy with a sweep from {}", who, text_in(answer, "client")));
  }
  if (type_of(answer) != "welcome") {
    throw CannotRun(fmt::format("{} refused us: {}", who, text_in(answer, "reason")));
  }
  channel->admit();
  return {std::move(channel), Features::from_hello(theirs)};
}

bool server_is_listening(const HostPort& server) {
  try {
    Channel channel(connect_to(server, kProbeConnectTimeout), "the server");
    return type_of(next_message(channel, "the server")) == "hello";
  } catch (const Lost&) {
    return false;
  }
}

}  // namespace rdmabench
