#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "traffic/buffer_layout.hpp"

namespace rdmabench {

/// The sending side of one QP. Aligned, so that two threads' lanes never share a cache line.
struct alignas(64) SendQp {
  static constexpr std::uint64_t kOpenEnded = UINT64_MAX;

  ibv_qp* qp = nullptr;
  std::uint64_t posted = 0;
  std::uint64_t completed = 0;
  std::uint64_t stop_at = kOpenEnded;  ///< the message that reaches this count is signalled
  std::uint32_t unsignalled = 0;
  std::uint32_t index = 0;  ///< among its thread's lanes
  std::uint64_t local = 0;  ///< the addresses of its first slots
  std::uint64_t remote = 0;
  std::uint32_t immediate = 0;
  std::uint32_t remote_qpn = 0;  ///< for UD
  ibv_ah* ah = nullptr;
};

/// A signalled work request's id: its lane, and how many messages its completion stands for.
struct WrId {
  static std::uint64_t of(const SendQp& send_qp, std::uint32_t messages) {
    return std::uint64_t{send_qp.index} << 32U | messages;
  }
  static std::size_t qp_index(std::uint64_t id) { return id >> 32U; }
  static std::uint32_t messages(std::uint64_t id) { return static_cast<std::uint32_t>(id); }
};

struct MemoryKeys {
  std::uint32_t local = 0;
  std::uint32_t remote = 0;
};

/// Posts a cell's messages. The implementation is chosen once for the cell, so that nothing is
/// allocated, locked or looked up for a message.
class Poster {
 public:
  Poster(const Poster&) = delete;
  Poster& operator=(const Poster&) = delete;
  virtual ~Poster() = default;

  /// Posts up to `room` messages, in whole lists unless the lane stops first. Returns how many.
  virtual std::uint32_t post(SendQp& send_qp, std::uint32_t room) = 0;

 protected:
  Poster() = default;
};

ibv_wr_opcode opcode_for(const Cell& cell);
ibv_qp_type qp_type_for(Transport transport);

/// Posts a signalled read, outside the lane's counts. Soft-iWARP trips over one of no bytes.
void read_one_byte(const SendQp& send_qp, MemoryKeys keys, std::uint64_t into);

/// `extended` selects ibv_wr_* over ibv_post_send.
std::unique_ptr<Poster> make_poster(const Cell& cell, const BufferLayout& layout, MemoryKeys keys,
                                    std::span<const SendQp> send_qps, bool extended);

}  // namespace rdmabench
