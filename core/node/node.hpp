#pragma once

#include <memory>
#include <optional>

#include "memory/pool.hpp"
#include "node/connection.hpp"
#include "traffic/verification.hpp"
#include "traffic/worker_group.hpp"

namespace rdmabench {

/// What the command line says about this node's part in a sweep.
struct NodeOptions {
  DeviceChoice device;
  std::optional<int> gpu;  ///< none for the one nearest the device
  std::vector<unsigned> cpus;
  std::uint64_t max_memory = std::uint64_t{16} << 30U;
  std::uint32_t max_qps = 16384;
  bool classic_verbs = false;
};

/// One end of a sweep: its device, memory and QPs, and the steps of a repetition. The client and
/// the server take the same steps in the same order. Each may throw Unsupported, Failure or Lost;
/// after that, `reset` makes the end ready for another job.
class Endpoint {
 public:
  /// Throws CannotRun if there is no usable device. `hint` is as for Device.
  Endpoint(const NodeOptions& options, End end, const std::optional<Address>& hint,
           const Nonce& nonce);

  [[nodiscard]] const std::optional<Address>& address() const { return device_.address(); }
  /// With the doctor's findings.
  /// Asking about the GPU starts CUDA, which takes seconds, so sweeps without GPU cells do not.
  Facts facts(bool with_gpu);

  QpInfo prepare(const RepetitionSpec& spec);
  /// Those that the prepared job's threads will run on.
  [[nodiscard]] const std::vector<unsigned>& cpus() const { return cpus_; }
  ConnectResult connect(const QpInfo& theirs, const std::optional<Address>& server,
                        const FdWaiter& wait);
  /// A step of traffic: the warm-up, then the window. The peer must not start before `arm`.
  void arm(const PhaseSpec& phase);
  void start(const PhaseSpec& phase);
  void finish_sending(const FdWaiter& wait);
  /// Call when the peer has finished sending too.
  EndReport stop(const FdWaiter& wait);
  /// Does nothing unless the job asks for it.
  void verify(const std::vector<std::uint64_t>& sent_by_peer);

  /// Call at least every moment. Throws if a traffic thread has, or the link or device is gone.
  void poll_events();
  /// Throws Lost if the link or the device is gone.
  void check_device() { device_.refresh_port(); }
  void reset();

 private:
  void build_workers(const QpInfo& theirs);
  void await(bool (WorkerGroup::*busy)(), const FdWaiter& wait);
  [[nodiscard]] DeliveryRecord delivery() const;

  NodeOptions options_;
  End end_;
  Nonce nonce_;
  Device device_;
  Placement placement_;
  BufferPool pool_;
  Clock::time_point last_tended_;

  RepetitionSpec spec_;
  std::vector<unsigned> cpus_;
  Buffer* buffer_ = nullptr;
  std::unique_ptr<Connection> connection_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Counters counters_before_;
  Clock::time_point counted_at_;
  std::unique_ptr<WorkerGroup> worker_group_;
};

}  // namespace rdmabench
