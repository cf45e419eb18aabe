#pragma once

#include <array>

#include "device.hpp"

namespace mlx5_emulator {

/// A parsed copy of one send WQE. It is copied because it may wrap round the end of its ring.
class SendWqe {  // NOLINT(cppcoreguidelines-pro-type-member-init): only what was copied is read
 public:
  SendWqe(const QueuePair& qp, std::uint16_t index);

  /// False if it is not this QP's next WQE, is cut short, or has a verb that the transport lacks.
  /// Only `control` may be used then.
  [[nodiscard]] bool valid() const { return valid_; }

  [[nodiscard]] const mlx5_wqe_ctrl_seg& control() const { return at<mlx5_wqe_ctrl_seg>(0); }
  [[nodiscard]] unsigned opcode() const { return be32toh(control().opmod_idx_opcode) & 0xFFU; }
  [[nodiscard]] bool is_send() const { return is(MLX5_OPCODE_SEND, MLX5_OPCODE_SEND_IMM); }
  [[nodiscard]] bool is_write() const {
    return is(MLX5_OPCODE_RDMA_WRITE, MLX5_OPCODE_RDMA_WRITE_IMM);
  }
  [[nodiscard]] bool is_atomic() const { return is(MLX5_OPCODE_ATOMIC_CS, MLX5_OPCODE_ATOMIC_FA); }
  /// Whether data comes back into the local buffers.
  [[nodiscard]] bool fetches() const { return is_atomic() || opcode() == MLX5_OPCODE_RDMA_READ; }
  [[nodiscard]] bool consumes_receive() const {
    return is_send() || opcode() == MLX5_OPCODE_RDMA_WRITE_IMM;
  }

  /// Null unless the transport is UD or DC, where each WQE names its destination.
  [[nodiscard]] const mlx5_wqe_av* destination() const {
    return has_destination_ ? &at<mlx5_wqe_av>(kSegment) : nullptr;
  }
  [[nodiscard]] std::uint32_t xrc_srq_number() const { return be32toh(at<__be32>(kSegment)); }
  [[nodiscard]] const mlx5_wqe_raddr_seg& remote() const { return at<mlx5_wqe_raddr_seg>(remote_); }
  [[nodiscard]] const mlx5_wqe_atomic_seg& operands() const {
    return at<mlx5_wqe_atomic_seg>(remote_ + kSegment);
  }

  /// A WQE has either inline data or data segments.
  [[nodiscard]] std::span<std::byte> inline_data();
  [[nodiscard]] std::span<const mlx5_wqe_data_seg> data_segments() const;
  [[nodiscard]] std::uint64_t payload_bytes() const;

 private:
  static constexpr std::size_t kSegment = 16;

  template <class T>
  [[nodiscard]] const T& at(std::size_t offset) const {
    return *reinterpret_cast<const T*>(&bytes_[offset]);
  }
  [[nodiscard]] bool is(unsigned one, unsigned other) const {
    return opcode() == one || opcode() == other;
  }

  alignas(kSegment) std::array<std::byte, kMaxSendWqeBytes> bytes_;
  // Offsets in `bytes_`.
  std::size_t remote_ = 0;
  std::size_t payload_ = 0;
  std::size_t end_ = 0;
  std::size_t inline_bytes_ = 0;
  bool is_inline_ = false;
  bool has_destination_ = false;
  bool valid_ = false;
};

/// The index of the WQE after this one, and never beyond `posted`.
inline std::uint16_t index_after(const SendRing& ring, std::uint16_t index, std::uint16_t posted) {
  constexpr unsigned kSegmentsInABlock = 4;
  const unsigned segments = be32toh(ring.control(index).qpn_ds) & 0xFFU;
  ++index;
  // A branch, and not arithmetic, lets the CPU fetch the next WQEs while it waits for this one.
  if (segments <= kSegmentsInABlock) [[likely]]
    return index;
  const unsigned left = static_cast<std::uint16_t>(posted - index);
  return static_cast<std::uint16_t>(index + std::min((segments - 1) / kSegmentsInABlock, left));
}

}  // namespace mlx5_emulator
