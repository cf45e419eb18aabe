#include "traffic/receiver.hpp"

#include "verbs/error_messages.hpp"

namespace rdmabench {
namespace {

std::uint32_t header_bytes(const Cell& cell) {
  return cell.transport() == Transport::kUd ? BufferLayout::kRouteHeader : 0;
}

}  // namespace

Receiver::Receiver(const Cell& cell, const BufferLayout& layout, QpSet& queues,
                   std::uint64_t first_slot, std::uint32_t key, CreditChannel* credit)
    : layout_(layout),
      completions_(queues.receives()),
      srq_(queues.srq()),
      credit_(credit),
      depth_(queues.spec().receive_depth),
      report_every_(std::max(credit_window(cell, depth_) / 4, 1U)),
      first_byte_(first_slot - header_bytes(cell)),
      piece_{0, layout.size + header_bytes(cell), key},
      lanes_(queues.spec().count) {
  request_.num_sge = cell.op() == Op::kSend ? 1 : 0;  // a write says itself where it lands
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    lanes_[lane].qp = queues.qp(lane);
    lane_by_qp_[queues.qp(lane)->qp_num] = lane;
  }
  for (std::size_t i = 0; i < depth_ * lanes_.size(); ++i) post(i % lanes_.size());
}

void Receiver::post(std::size_t region) {
  Intake& intake = lanes_[region];
  piece_.addr = first_byte_ + region * layout_.region + layout_.step(intake.posted++);
  request_.sg_list = &piece_;
  request_.wr_id = region;
  ibv_recv_wr* rejected = nullptr;
  const int error = srq_ != nullptr ? ibv_post_srq_recv(srq_, &request_, &rejected)
                                    : ibv_post_recv(intake.qp, &request_, &rejected);
  if (error != 0) throw_verbs_error("posting a receive", error);
}

void Receiver::replace(const ibv_wc& arrival) {
  post(arrival.wr_id);
  lanes_[request_.num_sge == 0 ? lane_of(arrival) : arrival.wr_id].data_arrived = true;
  ++total_;
}

void Receiver::reset_data_arrived() {
  for (Intake& intake : lanes_) intake.data_arrived = false;
}

bool Receiver::report(std::size_t lane, std::uint64_t at_least) {
  Intake& intake = lanes_[lane];
  const std::uint64_t settled = intake.received + intake.written_off;
  if (settled < intake.reported + at_least) return true;
  if (!credit_->settle(lane, settled)) return false;
  intake.reported = settled;
  return true;
}

bool Receiver::drain() {
  const std::span<const ibv_wc> batch = arrivals();
  for (const ibv_wc& arrival : batch) {
    const std::size_t lane = lane_of(arrival);
    replace(arrival);
    ++lanes_[lane].received;
    report(lane, report_every_);
  }
  return !batch.empty();
}

void Receiver::settle_idle_lanes() {
  constexpr std::size_t kLanesAtOnce = 32;
  for (std::size_t i = 0; i < std::min(kLanesAtOnce, lanes_.size()); ++i) {
    const std::size_t lane = next_idle_;
    Intake& intake = lanes_[lane];
    const std::uint64_t announced = credit_->announced(lane);
    if (announced != intake.announced) {
      if (drain()) return;  // only what is still missing with the CQ empty is lost
      intake.written_off = announced - std::min(announced, intake.received);
      if (report(lane, 1)) intake.announced = announced;
    } else {
      report(lane, report_every_);
    }
    next_idle_ = lane + 1 == lanes_.size() ? 0 : lane + 1;
  }
}

bool Receiver::serve() {
  if (drain()) return true;
  settle_idle_lanes();
  return false;
}

}  // namespace rdmabench
