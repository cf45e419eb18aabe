#include "protocol/channel.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <array>

#include "base/errors.hpp"
#include "system/network.hpp"

namespace rdmabench {
namespace {

constexpr Nanoseconds kBeatEvery = std::chrono::seconds(1);
constexpr std::size_t kMaxWaiting = 16;

}  // namespace

Channel::Channel(FileDescriptor socket, std::string peer)
    : socket_(std::move(socket)), peer_(std::move(peer)) {
  make_nonblocking(fd());
}

void Channel::admit() {
  longest_ = kMaxMessageBytes;
  heart_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
}

void Channel::beat(const std::stop_token& stop) {
  std::unique_lock lock(sending_);
  while (!tick_.wait_for(lock, stop, kBeatEvery, [&] { return stop.stop_requested(); })) {
    ::send(fd(), "\n", 1, MSG_NOSIGNAL);  // a failure shows when the connection is next read
  }
}

void Channel::send(const Json& message) {
  const std::string line = json_text(message) + "\n";
  const std::scoped_lock lock(sending_);
  auto last_progress = Clock::now();
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count > 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
      last_progress = Clock::now();
    } else if (errno != EAGAIN) {
      throw PeerLost(fmt::format("{} closed the connection ({})", peer_, errno_text(errno)));
    } else if (Clock::now() - last_progress > kSilenceTimeout) {
      throw PeerLost(fmt::format("{} has stopped reading", peer_));
    } else {
      wait_until_ready(fd(), POLLOUT, kPollInterval);
    }
  }
}

void Channel::wait(int also) {
  if (inbox_.empty() && closed_.empty()) {
    std::array<pollfd, 2> watched{{{fd(), POLLIN, 0}, {also, POLLIN, 0}}};
    poll(watched.data(), watched.size(),
         static_cast<int>(kPollInterval / std::chrono::milliseconds(1)));
  }
  pump();
}

void Channel::pump() {
  if (closed_.empty()) read_available();
  if (!inbox_.empty()) return;
  if (!closed_.empty()) throw PeerLost(closed_);
  if (Clock::now() - last_heard_ > kSilenceTimeout) {
    throw PeerLost(
        fmt::format("{} has been silent for {}: it is frozen, or the network to it is down", peer_,
                    format_duration(kSilenceTimeout)));
  }
}

void Channel::read_available() {
  std::array<char, 65536> block;  // NOLINT(cppcoreguidelines-pro-type-member-init): recv fills it
  const ssize_t count = recv(fd(), block.data(), block.size(), 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count <= 0) {
    closed_ = peer_ + " closed the connection: it has stopped, or was killed";
    return;
  }
  last_heard_ = Clock::now();
  for (std::string_view rest(block.data(), static_cast<std::size_t>(count)); !rest.empty();) {
    const auto end = rest.find('\n');
    partial_ += rest.substr(0, end);
    if (partial_.size() > longest_) {
      throw PeerLost(fmt::format("{} sent a message above the limit of {} bytes", peer_, longest_));
    }
    if (end == std::string_view::npos) return;
    if (!partial_.empty()) accept_line(std::exchange(partial_, {}));
    rest.remove_prefix(end + 1);
  }
}

void Channel::accept_line(std::string_view line) {
  Json message = parse_untrusted_json(line);
  if (!message.is_object() || !message["type"].is_string() ||
      scalar_text(message["type"]).empty() || inbox_.size() == kMaxWaiting) {
    throw PeerLost(peer_ + " does not speak rdmabench's protocol");
  }
  inbox_.push_back(std::move(message));
}

std::string Channel::next_type() const {
  return inbox_.empty() ? "" : inbox_.front().at("type").get<std::string>();
}

Json Channel::take() {
  Json message = std::move(inbox_.front());
  inbox_.pop_front();
  return message;
}

}  // namespace rdmabench
