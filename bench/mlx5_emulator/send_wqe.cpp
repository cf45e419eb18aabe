#include "send_wqe.hpp"

#include <cstring>

namespace mlx5_emulator {

SendWqe::SendWqe(const QueuePair& qp, std::uint16_t index) {  // NOLINT(*-member-init): as the class
  constexpr std::size_t kBlock = MLX5_SEND_WQE_BB;
  constexpr unsigned kSegmentCountMask = 0x3F;  // six bits, though libmlx5 can write 64
  std::memcpy(bytes_.data(), qp.sends.block(index), kBlock);
  end_ = kSegment * (be32toh(control().qpn_ds) & kSegmentCountMask);
  for (std::uint32_t block = 1; block * kBlock < end_; ++block)
    std::memcpy(&bytes_[block * kBlock], qp.sends.block(index + block), kBlock);

  has_destination_ = qp.type == QpType::kUd || qp.type == QpType::kDcInitiator;
  remote_ = kSegment + (has_destination_              ? sizeof(mlx5_wqe_av)
                        : qp.type == QpType::kXrcSend ? kSegment
                                                      : 0);
  payload_ = remote_ + (is_send() ? 0 : kSegment) + (is_atomic() ? kSegment : 0);
  if (payload_ < end_) {
    const std::uint32_t count = be32toh(at<__be32>(payload_));
    is_inline_ = (count & MLX5_INLINE_SEG) != 0;
    inline_bytes_ = is_inline_ ? count & ~std::uint32_t{MLX5_INLINE_SEG} : 0;
  }

  const bool is_next =
      static_cast<std::uint16_t>(be32toh(control().opmod_idx_opcode) >> 8U) == index &&
      be32toh(control().qpn_ds) >> 8U == qp.handle;
  const bool has_verb =
      is_send() || (is_write() && qp.type != QpType::kUd) || (fetches() && qp.reliable());
  const bool whole = payload_ + (is_inline_ ? sizeof(__be32) + inline_bytes_ : 0) <= end_;
  valid_ = is_next && has_verb && whole && !(is_inline_ && fetches());
}

std::span<std::byte> SendWqe::inline_data() {
  return std::span(bytes_).subspan(payload_ + sizeof(__be32), inline_bytes_);
}

std::span<const mlx5_wqe_data_seg> SendWqe::data_segments() const {
  return {&at<mlx5_wqe_data_seg>(payload_), is_inline_ ? 0 : (end_ - payload_) / kSegment};
}

std::uint64_t SendWqe::payload_bytes() const {
  std::uint64_t bytes = inline_bytes_;
  for (const mlx5_wqe_data_seg& segment : data_segments()) bytes += be32toh(segment.byte_count);
  return bytes;
}

}  // namespace mlx5_emulator
