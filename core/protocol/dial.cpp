#include "protocol/dial.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "protocol/channel.hpp"
#include "protocol/secrets.hpp"
#include "protocol/wire.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

constexpr Nanoseconds kTimeToAnswer = std::chrono::seconds(5);

Json next_message(Channel& channel, const std::string& who) {
  const auto deadline = Clock::now() + kTimeToAnswer;
  while (channel.next_type().empty()) {
    check_for_stop_signal();
    if (Clock::now() > deadline)
      throw Lost(who + " does not answer: it is frozen, or not rdmabench");
    channel.wait();
  }
  return channel.take();
}

std::string text_in(const Json& message, const char* key) {
  const Json value = message.value(key, Json());
  return value.is_string() ? printable(value.get<std::string>()) : "";
}

}  // namespace

std::unique_ptr<Channel> dial(const HostPort& server, const std::string& token) {
  const std::string who = "the server at " + server.text();
  auto channel = std::make_unique<Channel>(connect_to(server, kTimeToAnswer), who);
  const Json theirs = next_message(*channel, who);
  Json ours = greeting();
  if (!token.empty()) ours["answer"] = challenge_response(text_in(theirs, "challenge"), token);
  const std::string mismatch = protocol_mismatch(theirs, End::kServer);
  try {
    channel->send(ours);  // on a mismatch too, so that the server can log both versions
  } catch (const PeerLost&) {
    if (mismatch.empty()) throw;
  }
  if (!mismatch.empty()) throw CannotRun(mismatch);

  const Json verdict = next_message(*channel, who);
  if (verdict.at("type") == "busy") {
    throw Busy(fmt::format("{} is busy with a sweep from {}", who, text_in(verdict, "client")));
  }
  if (verdict.at("type") != "welcome") {
    throw CannotRun(fmt::format("{} refused us: {}", who, text_in(verdict, "reason")));
  }
  channel->admit();
  return channel;
}

}  // namespace rdmabench
