#pragma once

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "device.hpp"

namespace mlx5_emulator {

/// One RDMA_VERBS_IOCTL: a method of an object, with attributes that are inputs or outputs.
class Command {
 public:
  Command(Device& target, ib_uverbs_ioctl_hdr& header)
      : device(target),
        attributes_(reinterpret_cast<ib_uverbs_attr*>(&header + 1), header.num_attrs) {}

  /// Null if the caller left it out.
  [[nodiscard]] ib_uverbs_attr* attribute(unsigned id) const {
    const auto found = std::ranges::find(attributes_, id, &ib_uverbs_attr::attr_id);
    return found == attributes_.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::uint64_t number(unsigned id) const {
    const ib_uverbs_attr* found = attribute(id);
    return found == nullptr ? UINT64_MAX : found->data;
  }

  /// The object with the handle that this attribute holds, or null.
  template <class T>
  [[nodiscard]] T* object(unsigned id) const {
    return device.objects.find<T>(number(id));
  }

  /// As in the kernel, fields that an older library does not send are 0.
  template <class T>
  [[nodiscard]] T input(unsigned id) const {
    T value{};
    if (const ib_uverbs_attr* found = attribute(id)) {
      const bool by_value = found->len <= sizeof found->data;
      std::memcpy(&value, by_value ? &found->data : std::bit_cast<const void*>(found->data),
                  std::min<std::size_t>(found->len, sizeof value));
    }
    return value;
  }

  template <class T>
  void output(unsigned id, const T& value) const {
    ib_uverbs_attr* found = attribute(id);
    if (found == nullptr) return;
    void* buffer = std::bit_cast<void*>(found->data);
    std::memset(buffer, 0, found->len);
    std::memcpy(buffer, &value, std::min<std::size_t>(found->len, sizeof value));
    found->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
  }

  /// For a new object's handle or descriptor, which goes into the attribute itself.
  void output_handle(unsigned id, std::uint64_t handle) const {
    if (ib_uverbs_attr* found = attribute(id)) found->data = handle;
  }

  Device& device;

 private:
  std::span<ib_uverbs_attr> attributes_;
};

// The kernel driver's commands. Each returns an errno.

// device_commands.cpp
int get_context(const Command& command);
int query_device(const Command& command);
int query_port(const Command& command);
int query_gid(const Command& command);
int open_event_file(const Command& command);
int allocate_doorbell_page(const Command& command);

// memory_commands.cpp
int allocate_protection_domain(const Command& command);
int register_memory(const Command& command);
int register_dmabuf(const Command& command);

// queue_commands.cpp
int create_cq(const Command& command);
int destroy_cq(const Command& command);
int create_srq(const Command& command);
int create_qp(const Command& command);
int destroy_qp(const Command& command);
int create_address_handle(const Command& command);
int open_xrc_domain(const Command& command);

// qp_state_commands.cpp
int modify_qp(const Command& command);
int query_qp(const Command& command);

/// Runs the command on this process's device.
int run_command(ib_uverbs_ioctl_hdr& header);

}  // namespace mlx5_emulator
