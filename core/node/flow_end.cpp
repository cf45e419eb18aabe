#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "doctor/run_facts.hpp"
#include "node/node.hpp"
#include "system/counters.hpp"
#include "system/host.hpp"
#include "verbs/device_query.hpp"

namespace rdmabench {
namespace {

/// With neither a completion nor a packet for this long, the fabric is taken for dead.
constexpr Nanoseconds kLongestStall = std::chrono::seconds(7);
/// The kernel answers from a cache of `hw_counters` for 10 ms, rounded up to its tick.
constexpr Nanoseconds kCounterLifespan = std::chrono::milliseconds(20);
constexpr Nanoseconds kLookEvery = std::chrono::seconds(1);

/// Deadlines that follow progress. A slow link can take long over a deep queue, so while the port
/// still receives packets, only the job's own timeout applies.
class Watchdog {
 public:
  Watchdog(std::string port_directory, Nanoseconds timeout)
      : port_directory_(std::move(port_directory)), timeout_(timeout) {}

  void check(std::uint64_t progress) {
    const auto now = Clock::now();
    if (std::exchange(progress_, progress) != progress) {
      completed_at_ = heard_at_ = looked_at_ = now;
      packets_.reset();
    }
    if (now - looked_at_ > kLookEvery) {
      const std::uint64_t packets = packets_received(port_directory_);
      if (packets_ && *packets_ != packets) heard_at_ = now;
      packets_ = packets;
      looked_at_ = now;
    }
    if (now - heard_at_ > kLongestStall) {
      throw Failure(fmt::format(
          "nothing has completed or arrived for {}; check the link, and that the path carries this "
          "MTU and TOS",
          format_duration(kLongestStall)));
    }
    if (now - completed_at_ > timeout_) {
      throw Failure(fmt::format("nothing has completed for {}; on a slow link, raise \"timeout\"",
                                format_duration(timeout_)));
    }
  }

 private:
  std::string port_directory_;
  Nanoseconds timeout_;
  std::uint64_t progress_ = 0;
  std::optional<std::uint64_t> packets_;
  Clock::time_point completed_at_ = Clock::now();
  Clock::time_point heard_at_ = completed_at_;
  Clock::time_point looked_at_ = completed_at_;
};

/// Threads that spin on one CPU would measure the scheduler.
void require_own_cpus(const std::vector<unsigned>& cpus, const std::vector<unsigned>& taken) {
  for (const unsigned cpu : cpus) {
    if (std::ranges::count(cpus, cpu) + std::ranges::count(taken, cpu) == 1) continue;
    throw Unsupported(fmt::format(
        "two traffic threads would share CPU {}; lower threads, or allow more CPUs", cpu));
  }
}

}  // namespace

Endpoint::Endpoint(const NodeOptions& options, End end, const std::optional<Address>& hint,
                   const Nonce& nonce)
    : options_(options),
      end_(end),
      nonce_(nonce),
      device_(options.device, hint),
      placement_(device_.numa_node(), options.cpus),
      pool_(device_, placement_, options.gpu, options.max_memory) {}

Facts Endpoint::facts(bool with_gpu) {
  Facts facts = host_facts();
  facts.merge(device_.facts());
  SurveyScope scope{device_.name(), device_.port_number(), {}, SurveyScope::Gpus::kIgnore};
  Facts answers = query_open_device(device_.pd(), with_gpu);
  if (with_gpu) {
    facts.merge(pool_.gpu_facts());
    answers.merge(Facts(pool_.cuda_answers()));
    scope.gpus = SurveyScope::Gpus::kNeeded;
    if (facts.contains("gpu")) scope.gpu = pool_.gpu_ordinal();
  }
  SystemTree tree;
  try {
    facts.merge(doctor::facts_to_store(survey_node(tree, scope, answers)));
  } catch (const InputError& gone) {
    throw CannotRun(gone.what());  // the device was removed just now
  }
  return facts;
}

QpInfo Endpoint::prepare(const RepetitionSpec& spec) {
  const Cell& cell = spec.cell;
  const bool reuse = spec.reuse && connection_ && !cell.two_sided() &&
                     connection_key(connection_->cell()) == connection_key(cell);
  worker_group_.reset();
  workers_.clear();
  buffer_ = nullptr;
  if (!reuse) connection_.reset();
  if (cell.qps() > options_.max_qps) {
    throw Unsupported(fmt::format("{} QPs are above the limit of {}; see --max-qps", cell.qps(),
                                  options_.max_qps));
  }
  spec_ = spec;
  cpus_ = placement_.choose_cpus(cell.threads(), spec.taken_cpus);
  device_.refresh_port();
  check_against_device(cell, device_);
  if (cell.active(end_) && !device_.software()) require_own_cpus(cpus_, spec.taken_cpus);

  const BufferLayout layout(cell, end_);
  Buffer& buffer = pool_.buffer_for(cell, end_, layout.bytes + (device_.iwarp() ? 1 : 0));
  if (!reuse) {
    connection_ = std::make_unique<Connection>(device_, placement_, cell, end_, nonce_,
                                               !options_.classic_verbs);
  }
  if (spec.verify) {
    Verifier(cell, end_, buffer, spec.salt).fill_buffers();
  } else if (cell.watches_memory()) {
    buffer.clear(layout.target_start, layout.bytes - layout.target_start);
  }
  buffer_ = &buffer;
  QpInfo qp_info = connection_->qp_info();
  qp_info.target_area = {buffer.address() + layout.target_start, buffer.region().rkey};
  return qp_info;
}

ConnectResult Endpoint::connect(const QpInfo& theirs, const std::optional<Address>& server,
                                const FdWaiter& wait) {
  if (buffer_ == nullptr || !workers_.empty()) throw Failure("no job is waiting to be connected");
  ConnectResult outcome = connection_->pair(
      theirs, server, std::min(kLongestStall, Nanoseconds(spec_.timeout_ns)), wait);
  build_workers(theirs);
  if (spec_.cell.active(end_)) {
    outcome.method["cpus"] = fmt::format("{}", fmt::join(cpus_, ","));
  }
  return outcome;
}

void Endpoint::build_workers(const QpInfo& theirs) {
  const Cell& cell = spec_.cell;
  const BufferLayout layout(cell, end_);
  const MemoryKeys keys{buffer_->region().lkey, theirs.target_area.rkey};
  for (std::size_t thread = 0, first = 0; thread < cell.threads(); ++thread) {
    QpSet& queues = connection_->queues(thread);
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(cell, end_, queues));
    worker.credit = connection_->credit(thread);
    worker.peer_credit_window = theirs.credit_window;
    worker.keys = keys;
    worker.software_device = device_.software();
    if (device_.iwarp() && !cell.fetches())
      worker.flush_read_address = buffer_->address() + layout.bytes;
    for (std::uint32_t index = 0; index < queues.spec().count; ++index) {
      SendQp send_qp{.qp = queues.qp(index),
                     .index = index,
                     .local = buffer_->address() + layout.initiator_offset(first + index),
                     .remote = theirs.target_area.address + layout.initiator_offset(first + index)};
      connection_->address(send_qp, first + index);
      worker.send_qps.push_back(send_qp);
    }
    if (cell.sends(end_))
      worker.poster = make_poster(cell, layout, keys, worker.send_qps, queues.extended());
    if (cell.receives(end_)) {
      worker.receiver = std::make_unique<Receiver>(cell, layout, queues,
                                                   buffer_->address() + layout.target_offset(first),
                                                   keys.local, worker.credit);
    }
    if (cell.watches_memory()) {
      worker.outgoing_tag =
          buffer_->host_pointer() + layout.initiator_offset(first) + layout.size - 1;
      worker.incoming_tag = buffer_->host_pointer() + layout.target_offset(first) + layout.size - 1;
      worker.tags_seen.resize(worker.send_qps.size());
    }
    first += worker.send_qps.size();
  }
}

void Endpoint::arm(const PhaseSpec& phase) {
  if (workers_.empty() || worker_group_) throw Failure("no job is ready to start");
  counters_before_.clear();
  if (!phase.measured) return;
  // What the warm-up left must not vouch for the window. Atomics add up over both.
  if (spec_.verify && !spec_.cell.atomic()) {
    Verifier(spec_.cell, end_, *buffer_, spec_.salt).clear_destinations();
    for (const auto& worker : workers_) {
      std::ranges::fill(worker->tags_seen, std::byte{0});
      if (worker->receiver) worker->receiver->reset_data_arrived();
    }
  }
  counters_before_ = read_counters(device_.port_directory());
  counted_at_ = Clock::now();
}

void Endpoint::start(const PhaseSpec& phase) {
  worker_group_ = std::make_unique<WorkerGroup>(workers_, end_, phase, placement_, cpus_);
}

void Endpoint::await(bool (WorkerGroup::*busy)(), const FdWaiter& wait) {
  if (!worker_group_) throw Failure("no traffic is running");
  Watchdog watchdog(device_.port_directory(), Nanoseconds(spec_.timeout_ns));
  while (((*worker_group_).*busy)()) {
    wait(worker_group_->fd());
    watchdog.check(worker_group_->progress());
  }
}

void Endpoint::finish_sending(const FdWaiter& wait) { await(&WorkerGroup::still_sending, wait); }

EndReport Endpoint::stop(const FdWaiter& wait) {
  finish_sending(wait);
  worker_group_->peer_finished();
  await(&WorkerGroup::running, wait);
  EndReport account{worker_group_->stats(), {}, {}, worker_group_->pinned()};
  worker_group_.reset();
  if (!counters_before_.empty()) {
    std::this_thread::sleep_until(counted_at_ + kCounterLifespan);
    account.counters = counter_deltas(counters_before_, read_counters(device_.port_directory()));
  }
  if (spec_.cell.atomic()) account.sent = delivery().sent;
  return account;
}

DeliveryRecord Endpoint::delivery() const {
  DeliveryRecord delivery;
  for (const auto& worker : workers_) {
    for (const SendQp& send_qp : worker->send_qps) {
      delivery.sent.push_back(send_qp.posted);
      delivery.arrived.push_back(worker->receiver
                                     ? worker->receiver->data_arrived(send_qp.index)
                                     : !worker->tags_seen.empty() &&
                                           worker->tags_seen[send_qp.index] != std::byte{0});
    }
  }
  return delivery;
}

void Endpoint::verify(const std::vector<std::uint64_t>& sent_by_peer) {
  if (workers_.empty() || worker_group_) throw Failure("no job is ready to be verified");
  if (!spec_.verify) return;
  DeliveryRecord known = delivery();
  known.sent_by_peer = sent_by_peer;
  Verifier(spec_.cell, end_, *buffer_, spec_.salt).check(known);
}

void Endpoint::poll_events() {
  if (worker_group_) worker_group_->throw_if_failed();
  if (connection_ && !workers_.empty()) connection_->poll_events();
  if (const auto now = Clock::now(); now - last_tended_ > kLookEvery) {
    last_tended_ = now;
    device_.refresh_port();
  }
}

void Endpoint::reset() {
  worker_group_.reset();
  workers_.clear();
  connection_.reset();
  buffer_ = nullptr;
}

}  // namespace rdmabench
