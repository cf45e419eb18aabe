#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "traffic/buffer_layout.hpp"
#include "traffic/credit.hpp"

namespace rdmabench {

/// How many messages a sender may have beyond those settled. Half is held back where the count of
/// lost messages can be briefly too high.
inline std::uint32_t credit_window(const Cell& cell, std::uint32_t receive_depth) {
  return cell.lossy() ? receive_depth / 2 : receive_depth;
}

/// The receiving side of one thread's QPs: keeps their receive queues full, and counts arrivals.
class Receiver {
 public:
  /// Posts every receive. `first_slot` is the address of the first lane's far region.
  Receiver(const Cell& cell, const BufferLayout& layout, QpSet& queues, std::uint64_t first_slot,
           std::uint32_t lkey, CreditChannel* credit);

  /// For bandwidth: replaces the receives that were used, and returns credit. False if none was.
  bool poll_and_return_credit();

  /// For latency, which must answer or stop the clock before it replaces the receive.
  std::span<const ibv_wc> arrivals() { return completions_.poll<true>(); }
  [[nodiscard]] std::size_t qp_index_of(const ibv_wc& arrival) const {
    return srq_ != nullptr ? index_by_qpn_.at(arrival.qp_num) : arrival.wr_id;
  }
  void repost(const ibv_wc& arrival);

  [[nodiscard]] std::uint64_t total() const { return total_; }
  /// Whether a message has landed in a lane's region since `reset_data_arrived`. A send to an SRQ
  /// may be any lane's.
  [[nodiscard]] bool data_arrived(std::size_t qp_index) const {
    return qps_[qp_index].data_arrived;
  }
  void reset_data_arrived();

 private:
  struct QpState {
    ibv_qp* qp = nullptr;
    std::uint64_t posted = 0;  ///< receives that pointed into this lane's region
    std::uint64_t received = 0;
    std::uint64_t lost = 0;
    std::uint64_t peer_sent = 0;
    std::uint64_t reported = 0;
    bool data_arrived = false;
  };

  void post(std::size_t region_index);
  bool poll_batch();
  bool return_credit(std::size_t qp_index, std::uint64_t at_least);
  void count_losses();

  BufferLayout layout_;
  CqSet& completions_;
  ibv_srq* srq_;
  CreditChannel* credit_;
  std::uint32_t depth_;
  std::uint32_t report_every_;
  std::uint64_t first_byte_;
  ibv_sge sge_;
  ibv_recv_wr request_{};
  std::vector<QpState> qps_;
  std::unordered_map<std::uint32_t, std::size_t> index_by_qpn_;
  std::size_t next_to_check_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace rdmabench
