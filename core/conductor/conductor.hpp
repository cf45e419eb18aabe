#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "conductor/repetition.hpp"
#include "model/json.hpp"
#include "node/session.hpp"

namespace rdmabench {

struct ClientOptions {
  NodeOptions node;
  std::optional<HostPort> server;       ///< none for a server of our own, in this process
  std::optional<Address> rdma_address;  ///< the server's, if it is not to choose
  std::string token;
  std::optional<Nanoseconds> wait;  ///< for a server that is absent or busy
  bool gpu = false;                 ///< whether any cell uses one
  Log log;
};

/// The client's side of one control connection. It leads both ends through each repetition.
class ControlSession {
 public:
  /// One attempt. Throws Lost if another could succeed, and CannotRun if not.
  explicit ControlSession(const ClientOptions& options);
  ControlSession(const ControlSession&) = delete;
  ControlSession& operator=(const ControlSession&) = delete;
  ~ControlSession();

  [[nodiscard]] const Facts& facts(End end) const {
    return end == End::kClient ? client_facts_ : server_facts_;
  }

  /// After an attempt with an outage, the link is of no more use.
  RepetitionResult run_repetition(const Cell& cell, const RunSettings& settings, bool reuse);
  /// For the server to show. A server that has gone is noticed by the next attempt.
  void send_result_text(const std::string& text);

 private:
  void start_own_server(const NodeOptions& node);
  void open(const ClientOptions& options);
  void measure(const Cell& cell, const RunSettings& settings, bool reuse, RepetitionResult& result);
  std::pair<EndReport, EndReport> step(const PhaseSpec& phase);
  void clean_up(RepetitionResult& result);
  void blame(RepetitionResult& result, const std::exception& error) const;
  void wait(int fd);
  Json receive(std::string_view type);

  std::jthread own_server_;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Endpoint> endpoint_;
  FdWaiter waiter_ = [this](int fd) { wait(fd); };
  std::optional<Address> server_address_;
  Facts client_facts_;
  Facts server_facts_;
  bool same_node_ = false;
  std::uint64_t salt_;
  std::string_view phase_;
  Nanoseconds timeout_{};
  Clock::time_point deadline_;
  bool server_spoke_ = false;  ///< the error at hand is the server's
};

}  // namespace rdmabench
