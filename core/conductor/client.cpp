#include "conductor/client.hpp"

#include <fmt/format.h>

#include "conductor/control_session.hpp"
#include "protocol/handshake.hpp"
#include "protocol/secrets.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// For a server or a link to come back, unless --wait says otherwise.
constexpr Nanoseconds kRecoveryTimeout = std::chrono::seconds(15);
/// For a server that is still freeing the sweep before ours.
constexpr Nanoseconds kBusyTimeout = std::chrono::seconds(1);
constexpr Nanoseconds kRetryInterval = std::chrono::milliseconds(100);

}  // namespace

std::string testbed_of(const Facts& client, const Facts& server) {
  const auto end = [](const Facts& facts) {
    const std::string port = fact(facts, "port");
    return fmt::format("{}:{}{}", fact(facts, "host"), fact(facts, "device"),
                       port == "1" ? "" : ":" + port);
  };
  return end(client) + "->" + end(server);
}

Client::Client(ClientOptions options) : options_(std::move(options)) {
  retry_while_lost(options_.wait.value_or(Nanoseconds()), [&] {
    try {
      require_device(options_.node.device.name);
      session_ = std::make_unique<ControlSession>(options_);
    } catch (const Lost& error) {
      if (options_.wait || !options_.server) throw;
      const std::string hint = fmt::format("{}. With --wait the client keeps trying", error.what());
      if (dynamic_cast<const Busy*>(&error) != nullptr) throw Busy(hint);
      throw Lost(hint);
    }
  });
  client_facts_ = session_->facts(End::kClient);
  server_facts_ = session_->facts(End::kServer);
}

Client::~Client() = default;

void Client::send_result_text(const std::string& text) {
  if (session_) session_->send_result_text(text);
}

void Client::begin_run(Run& run) const {
  run.client = client_facts_;
  run.server = server_facts_;
  if (run.testbed.empty()) run.testbed = testbed_of(run.client, run.server);
  run.started = format_timestamp(std::chrono::system_clock::now());
  run.uid = random_hex() + "@" + run.started;
}

/// If the user named no device and its port is down, an end opens the next one. That would be
/// another testbed, so the run must not go on there.
void Client::reconnect() {
  auto session = std::make_unique<ControlSession>(options_);
  for (const End end : {End::kClient, End::kServer}) {
    for (const char* name : {"host", "device", "port", "gpu_pci"}) {
      const std::string now = fact(session->facts(end), name);
      if (const std::string before = fact(facts(end), name); now != before) {
        throw Lost(fmt::format(R"(the {}'s {} is now "{}", and the run began with "{}")",
                               name_of(end), name, now, before));
      }
    }
  }
  session_ = std::move(session);
}

void Client::retry_while_lost(Nanoseconds timeout, const std::function<void()>& attempt) const {
  const auto begin = Clock::now();
  for (std::string logged;; std::this_thread::sleep_for(kRetryInterval)) {
    check_for_stop_signal();
    try {
      attempt();
      return;
    } catch (const Lost& error) {
      check_for_stop_signal();
      const bool busy = dynamic_cast<const Busy*>(&error) != nullptr;
      if (Clock::now() - begin >= std::max(timeout, busy ? kBusyTimeout : Nanoseconds())) {
        throw CannotRun(timeout.count() == 0 ? error.what()
                                             : fmt::format("gave up after {}: {}",
                                                           format_duration(timeout), error.what()));
      }
      if (timeout.count() > 0 && std::exchange(logged, error.what()) != error.what()) {
        options_.log(fmt::format("waiting up to {}: {}", format_duration(timeout), logged));
      }
    }
  }
}

RepetitionResult Client::run_repetition(const Cell& cell, const RunSettings& settings, bool reuse) {
  RepetitionResult result = session_->run_repetition(cell, settings, reuse);
  if (result.outage) session_.reset();  // a device that is being removed waits for us to let go
  return result;
}

void Client::recover(const Cell& failed) {
  Cell probe;
  probe[Axis::kConnect] = failed[Axis::kConnect];
  probe[Axis::kSize] = 8;
  const RunSettings once{.repetitions = 1, .warmup = {}, .iterations = 1, .verify = false};
  retry_while_lost(options_.wait.value_or(kRecoveryTimeout), [&] {
    if (!session_) reconnect();
    const RepetitionResult result = run_repetition(with_defaults(probe), once, false);
    if (result.status != Status::kOk) throw Lost(result.fault.text);
  });
}

}  // namespace rdmabench
