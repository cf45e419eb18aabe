#pragma once

#include <memory>

#include "conductor/conductor.hpp"

namespace rdmabench {

/// `a:mlx5_0->b:mlx5_0`.
std::string testbed_of(const Facts& client, const Facts& server);

/// A link to the server that is made again when it breaks.
class Client final : public RepetitionRunner {
 public:
  /// Keeps trying for the options' `wait`. Throws CannotRun.
  explicit Client(ClientOptions options);

  [[nodiscard]] const Facts& facts(End end) const {
    return end == End::kClient ? client_facts_ : server_facts_;
  }

  /// Gives a run that starts now its time, its uid, both ends' facts and, if it has none, a
  /// testbed.
  void begin_run(Run& run) const;
  void send_result_text(const std::string& text) {
    if (session_) session_->send_result_text(text);
  }

  RepetitionResult run_repetition(const Cell& cell, const RunSettings& settings,
                                  bool reuse) override;
  void recover(const Cell& failed) override;

 private:
  /// Calls `attempt` until it no longer throws Lost.
  void persist(Nanoseconds timeout, const std::function<void()>& attempt) const;

  void reconnect();

  ClientOptions options_;
  Facts client_facts_;
  Facts server_facts_;
  std::unique_ptr<ControlSession> session_;
};

}  // namespace rdmabench
