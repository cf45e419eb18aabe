#include "requester.hpp"

#include <string>

#include "responder.hpp"

namespace mlx5_emulator {
namespace {

struct Result {
  Syndrome syndrome = kSuccess;
  std::uint32_t bytes = 0;
};

bool addressed_here(const Device& device, const QueuePair& qp, const SendWqe& wqe) {
  if (const mlx5_wqe_av* destination = wqe.destination())
    return device.has_address(be16toh(destination->rlid), destination->rgid);
  return device.has_address(qp.attributes.dest.dlid, qp.attributes.dest.dgid);
}

/// Returns nothing if the WQE must be tried again later.
std::optional<Result> execute(Device& device, const QueuePair& qp, std::uint16_t index) {
  if (qp.in_state(IBV_QPS_ERR)) return Result{MLX5_CQE_SYNDROME_WR_FLUSH_ERR};
  SendWqe wqe(qp, index);
  if (!wqe.valid()) return Result{MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR};

  ScatterList local;
  if (const auto data = wqe.inline_data(); !data.empty())
    local.add_unchecked(data.data(), data.size());
  const std::uint32_t access = wqe.fetches() ? IBV_ACCESS_LOCAL_WRITE : 0;
  if (!local.add({device.objects, qp.domain, access}, wqe.data_segments()))
    return Result{MLX5_CQE_SYNDROME_LOCAL_PROT_ERR};
  if (local.bytes() > (qp.type == QpType::kUd ? kPortMtu : kMaxMessageBytes) ||
      (wqe.is_atomic() && local.bytes() != sizeof(std::uint64_t))) {
    return Result{MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR};
  }

  const Result sent{kSuccess, static_cast<std::uint32_t>(local.bytes())};
  if (!addressed_here(device, qp, wqe)) return sent;
  const std::optional<Syndrome> answer = respond(device, qp, wqe, local);
  if (!qp.reliable()) return sent;
  return answer ? std::optional(Result{*answer, sent.bytes}) : std::nullopt;
}

/// Puts the WQEs that are new on the link. The clock is read after the doorbell record, so that
/// none can leave before it was posted.
void schedule(Device& device, QueuePair& qp, std::uint16_t posted) {
  SendRing& ring = qp.sends;
  if (ring.scheduled == posted) return;
  ring.due.resize(ring.blocks);
  const std::int64_t now = device.link.now();
  for (; ring.scheduled != posted; ring.scheduled = index_after(ring, ring.scheduled, posted)) {
    const SendWqe wqe(qp, ring.scheduled);
    ring.due[ring.scheduled & (ring.blocks - 1)] =
        device.link.transmit(wqe.valid() ? wqe.payload_bytes() : 0, device.options.gbps, now);
  }
}

/// For the option `exact`. libmlx5 rounds a send queue's depth up, so it accepts more requests than
/// were asked for, where other providers would refuse them.
void take_send_slot(QueuePair& qp, bool completes) {
  SendSlots& slots = qp.slots;
  CompletionQueue& cq = *qp.send_cq;
  cq.consumed = load_shared(cq.doorbell_record);
  for (; !slots.unpolled.empty() && cq.produced - slots.unpolled.front().cq_index > cq.unpolled();
       slots.unpolled.pop_front()) {
    slots.freed = slots.unpolled.front().frees_up_to;
  }
  if (++slots.taken - slots.freed > slots.limit)
    abort_with("a send queue of " + std::to_string(slots.limit) + " requests has overflowed");
  if (completes) slots.unpolled.push_back({cq.produced, slots.taken});
}

void complete_send(const QueuePair& qp, std::uint16_t index, const Result& result) {
  const std::uint32_t opcode = be32toh(qp.sends.control(index).opmod_idx_opcode) & 0xFFU;
  mlx5_cqe64 cqe{};
  cqe.op_own = MLX5_CQE_REQ << kCqeOpcodeShift;
  cqe.byte_cnt = htobe32(result.bytes);
  cqe.wqe_counter = htobe16(index);
  cqe.srqn_uidx = htobe32(qp.user_index);
  cqe.sop_drop_qpn = htobe32(opcode << 24U | qp.handle);
  complete(*qp.send_cq, cqe, result.syndrome);
}

bool signalled(const SendRing& ring, std::uint16_t index) {
  return (ring.control(index).fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) != 0;
}

/// For the option `blind`: completes WQEs with as little work as possible, because every
/// instruction here adds to the time that benchmarks of the poster measure.
void complete_unchecked(QueuePair& qp, std::uint16_t posted) {
  for (std::uint16_t index = qp.sends.done; index != posted;) {
    const std::uint16_t next = index_after(qp.sends, index, posted);
    if (signalled(qp.sends, index)) complete_send(qp, index, {});
    index = next;
  }
  qp.sends.done = posted;
}

void work_through(Device& device, QueuePair& qp, std::uint16_t posted, std::int64_t now) {
  const Options& options = device.options;
  SendRing& ring = qp.sends;
  if (options.gbps > 0) schedule(device, qp, posted);
  while (ring.done != posted) {
    const std::uint16_t index = ring.done;
    const bool healthy = qp.in_state(IBV_QPS_RTS);
    if (healthy && options.gbps > 0 && ring.due[index & (ring.blocks - 1)] > now) return;
    const auto result = healthy && options.blind ? Result() : execute(device, qp, index);
    if (!result) return;
    if (result->syndrome != kSuccess) qp.fail();
    // Read everything from the WQE first: once it has completed, the poster may overwrite it.
    const bool completes = result->syndrome != kSuccess || signalled(ring, index);
    ring.done = index_after(ring, index, posted);
    if (options.exact) take_send_slot(qp, completes);
    if (completes) complete_send(qp, index, *result);
  }
}

}  // namespace

bool serve_send_queue(Device& device, QueuePair& qp, std::int64_t now) {
  const bool healthy = qp.in_state(IBV_QPS_RTS);
  if (qp.in_state(IBV_QPS_ERR)) flush_receives(qp);
  if (qp.sends.blocks == 0 || (!healthy && !qp.in_state(IBV_QPS_ERR))) return false;
  const std::uint16_t first = qp.sends.done;
  const auto posted = static_cast<std::uint16_t>(load_shared(qp.sends.doorbell_record));
  if (posted == first) return false;
  if (const Options& options = device.options;
      healthy && options.blind && options.gbps == 0 && !options.exact) {
    complete_unchecked(qp, posted);
  } else {
    work_through(device, qp, posted, now);
  }
  return qp.sends.done != first;
}

}  // namespace mlx5_emulator
