#pragma once

#include <array>

#include "objects.hpp"

namespace mlx5_emulator {

/// The memory that one side of a message reads or writes, with its keys checked.
class ScatterList {  // NOLINT(cppcoreguidelines-pro-type-member-init): only count_ pieces are read
 public:
  /// The protection domain that a memory region must belong to, and the access that it must allow.
  struct Rights {
    const ObjectTable& objects;
    const ProtectionDomain* domain;
    std::uint32_t access;
  };

  /// These return false for a wrong key or domain, missing access, or a range outside the region.
  bool add(const Rights& rights, std::uint32_t key, std::uint64_t address, std::size_t bytes);
  bool add(const Rights& rights, std::span<const mlx5_wqe_data_seg> segments);
  void add_unchecked(void* memory, std::size_t bytes);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::byte* first_byte() const { return pieces_[0].memory; }

  /// Copies all of `source` to this list, starting `offset` bytes in. It must fit.
  void fill_from(const ScatterList& source, std::size_t offset = 0) const;

 private:
  struct Piece {
    std::byte* memory;
    std::size_t bytes;
  };

  std::array<Piece, 64> pieces_;  ///< as many as a WQE has segments
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace mlx5_emulator
