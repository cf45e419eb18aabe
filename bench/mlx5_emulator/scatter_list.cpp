#include "scatter_list.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace mlx5_emulator {

bool ScatterList::add(const Rights& rights, std::uint32_t key, std::uint64_t address,
                      std::size_t bytes) {
  if (bytes == 0) return true;
  const auto* region = rights.objects.find<MemoryRegion>(key >> MemoryRegion::kKeyShift);
  if (region == nullptr || region->key() != key || region->domain != rights.domain ||
      (region->access & rights.access) != rights.access) {
    return false;
  }
  if (address < region->iova || bytes > region->length ||
      address - region->iova > region->length - bytes) {
    return false;
  }
  add_unchecked(region->memory + (address - region->iova), bytes);
  return true;
}

bool ScatterList::add(const Rights& rights, std::span<const mlx5_wqe_data_seg> segments) {
  for (const mlx5_wqe_data_seg& segment : segments) {
    if (be32toh(segment.lkey) == MLX5_INVALID_LKEY) break;  // ends a receive's list early
    if (!add(rights, be32toh(segment.lkey), be64toh(segment.addr), be32toh(segment.byte_count)))
      return false;
  }
  return true;
}

void ScatterList::add_unchecked(void* memory, std::size_t bytes) {
  pieces_.at(count_++) = {static_cast<std::byte*>(memory), bytes};
  bytes_ += bytes;
}

void ScatterList::fill_from(const ScatterList& source, std::size_t offset) const {
  const Piece* target = pieces_.data();
  for (const Piece& piece : std::span(source.pieces_).first(source.count_)) {
    for (std::size_t done = 0; done < piece.bytes;) {
      for (; offset >= target->bytes; ++target) offset -= target->bytes;
      const std::size_t bytes = std::min(piece.bytes - done, target->bytes - offset);
      std::byte* to = target->memory + offset;
      const std::byte* from = piece.memory + done;
      // The last byte arrives last, because a write latency test watches it.
      std::memmove(to, from, bytes - 1);
      std::atomic_ref(to[bytes - 1]).store(from[bytes - 1], std::memory_order_release);
      done += bytes;
      offset += bytes;
    }
  }
}

}  // namespace mlx5_emulator
