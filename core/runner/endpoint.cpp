#include "runner/endpoint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "doctor/stored.hpp"
#include "model/errors.hpp"
#include "system/counters.hpp"
#include "system/host.hpp"
#include "verbs/inquiry.hpp"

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
      pool_(device_, placement_, options.gpu, options.most_memory) {}

Facts Endpoint::facts(bool with_gpu) {
  Facts facts = host_facts();
  facts.merge(device_.facts());
  SurveyScope scope{device_.name(), device_.port_number(), {}, SurveyScope::Gpus::kIgnore};
  Facts answers = ask_open_device(device_.domain(), with_gpu);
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

Offer Endpoint::prepare(const Job& job) {
  const Cell& cell = job.cell;
  const bool reuse = job.reuse && connection_ && !cell.two_sided() &&
                     connection_key(connection_->cell()) == connection_key(cell);
  crew_.reset();
  stations_.clear();
  buffer_ = nullptr;
  if (!reuse) connection_.reset();
  if (cell.qps() > options_.most_qps) {
    throw Unsupported(fmt::format("{} QPs are above the limit of {}; see --max-qps", cell.qps(),
                                  options_.most_qps));
  }
  job_ = job;
  cpus_ = placement_.choose(cell.threads(), job.taken_cpus);
  device_.refresh();
  check_against_device(cell, device_);
  if (cell.active(end_) && !device_.software()) require_own_cpus(cpus_, job.taken_cpus);

  const Layout layout(cell, end_);
  Buffer& buffer = pool_.buffer_for(cell, end_, layout.bytes + (device_.iwarp() ? 1 : 0));
  if (!reuse) {
    connection_ = std::make_unique<Connection>(device_, placement_, cell, end_, nonce_,
                                               !options_.classic_verbs);
  }
  if (job.verify) {
    Verifier(cell, end_, buffer, job.salt).stage();
  } else if (cell.watches_memory()) {
    buffer.clear(layout.far_start, layout.bytes - layout.far_start);
  }
  buffer_ = &buffer;
  Offer offer = connection_->offer();
  offer.far_area = {buffer.address() + layout.far_start, buffer.region().rkey};
  return offer;
}

Outcome Endpoint::connect(const Offer& theirs, const std::optional<Address>& server,
                          const Waiter& wait) {
  if (buffer_ == nullptr || !stations_.empty()) throw Failure("no job is waiting to be connected");
  Outcome outcome = connection_->pair(theirs, server,
                                      std::min(kLongestStall, Nanoseconds(job_.timeout_ns)), wait);
  build_stations(theirs);
  if (job_.cell.active(end_)) {
    outcome.method["cpus"] = fmt::format("{}", fmt::join(cpus_, ","));
  }
  return outcome;
}

void Endpoint::build_stations(const Offer& theirs) {
  const Cell& cell = job_.cell;
  const Layout layout(cell, end_);
  const Keys keys{buffer_->region().lkey, theirs.far_area.key};
  for (std::size_t thread = 0, first = 0; thread < cell.threads(); ++thread) {
    QueueSet& queues = connection_->queues(thread);
    Station& station = *stations_.emplace_back(std::make_unique<Station>(cell, end_, queues));
    station.credit = connection_->credit(thread);
    station.peer_window = theirs.credit_window;
    station.keys = keys;
    station.shares_cpu = device_.software();
    if (device_.iwarp() && !cell.fetches()) station.spare_byte = buffer_->address() + layout.bytes;
    for (std::uint32_t index = 0; index < queues.shape().count; ++index) {
      Lane lane{.qp = queues.qp(index),
                .index = index,
                .local = buffer_->address() + layout.near(first + index),
                .remote = theirs.far_area.address + layout.near(first + index)};
      connection_->address(lane, first + index);
      station.lanes.push_back(lane);
    }
    if (cell.sends(end_))
      station.poster = make_poster(cell, layout, keys, station.lanes, queues.extended());
    if (cell.receives(end_)) {
      station.receiver = std::make_unique<Receiver>(
          cell, layout, queues, buffer_->address() + layout.far(first), keys.local, station.credit);
    }
    if (cell.watches_memory()) {
      station.outgoing_tag = buffer_->host_pointer() + layout.near(first) + layout.size - 1;
      station.incoming_tag = buffer_->host_pointer() + layout.far(first) + layout.size - 1;
      station.tags_seen.resize(station.lanes.size());
    }
    first += station.lanes.size();
  }
}

void Endpoint::get_set(const Order& order) {
  if (stations_.empty() || crew_) throw Failure("no job is ready to start");
  counters_before_.clear();
  if (!order.measured) return;
  // What the warm-up left must not vouch for the window. Atomics add up over both.
  if (job_.verify && !job_.cell.atomic()) {
    Verifier(job_.cell, end_, *buffer_, job_.salt).clear_destinations();
    for (const auto& station : stations_) {
      std::ranges::fill(station->tags_seen, std::byte{0});
      if (station->receiver) station->receiver->forget_landings();
    }
  }
  counters_before_ = read_counters(device_.port_directory());
  counted_at_ = Clock::now();
}

void Endpoint::start(const Order& order) {
  crew_ = std::make_unique<Crew>(stations_, end_, order, placement_, cpus_);
}

void Endpoint::await(bool (Crew::*busy)(), const Waiter& wait) {
  if (!crew_) throw Failure("no traffic is running");
  Watchdog watchdog(device_.port_directory(), Nanoseconds(job_.timeout_ns));
  while (((*crew_).*busy)()) {
    wait(crew_->fd());
    watchdog.check(crew_->progress());
  }
}

void Endpoint::finish_sending(const Waiter& wait) { await(&Crew::still_sending, wait); }

Account Endpoint::stop(const Waiter& wait) {
  finish_sending(wait);
  crew_->peer_finished();
  await(&Crew::running, wait);
  Account account{crew_->tally(), {}, {}, crew_->pinned()};
  crew_.reset();
  if (!counters_before_.empty()) {
    std::this_thread::sleep_until(counted_at_ + kCounterLifespan);
    account.counters = counter_changes(counters_before_, read_counters(device_.port_directory()));
  }
  if (job_.cell.atomic()) account.sent = evidence().sent;
  return account;
}

Evidence Endpoint::evidence() const {
  Evidence evidence;
  for (const auto& station : stations_) {
    for (const Lane& lane : station->lanes) {
      evidence.sent.push_back(lane.posted);
      evidence.arrived.push_back(station->receiver
                                     ? station->receiver->landed(lane.index)
                                     : !station->tags_seen.empty() &&
                                           station->tags_seen[lane.index] != std::byte{0});
    }
  }
  return evidence;
}

void Endpoint::verify(const std::vector<std::uint64_t>& sent_by_peer) {
  if (stations_.empty() || crew_) throw Failure("no job is ready to be verified");
  if (!job_.verify) return;
  Evidence known = evidence();
  known.sent_by_peer = sent_by_peer;
  Verifier(job_.cell, end_, *buffer_, job_.salt).check(known);
}

void Endpoint::tend() {
  if (crew_) crew_->throw_if_failed();
  if (connection_ && !stations_.empty()) connection_->tend();
  if (const auto now = Clock::now(); now - last_tended_ > kLookEvery) {
    last_tended_ = now;
    device_.refresh();
  }
}

void Endpoint::reset() {
  crew_.reset();
  stations_.clear();
  connection_.reset();
  buffer_ = nullptr;
}

}  // namespace rdmabench
