#include "node/watchdog.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/errors.hpp"
#include "system/counters.hpp"

namespace rdmabench {

void Watchdog::check(std::uint64_t progress) {
  const auto now = Clock::now();
  if (std::exchange(progress_, progress) != progress) {
    last_completion_ = last_packet_ = packets_read_at_ = now;
    packets_.reset();
  }
  if (now - packets_read_at_ > std::chrono::seconds(1)) {
    const std::uint64_t packets = packets_received(port_directory_);
    if (packets_ && *packets_ != packets) last_packet_ = now;
    packets_ = packets;
    packets_read_at_ = now;
  }
  if (now - last_packet_ > kStallTimeout) {
    throw Failure(FaultCode::kStalled,
                  fmt::format("nothing has completed or arrived for {}; check the link, and that "
                              "the path carries this MTU and TOS",
                              format_duration(kStallTimeout)));
  }
  if (now - last_completion_ > timeout_) {
    throw Failure(FaultCode::kTimeout,
                  fmt::format("nothing has completed for {}; on a slow link, raise \"timeout\"",
                              format_duration(timeout_)));
  }
}

}  // namespace rdmabench
