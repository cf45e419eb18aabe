#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>

/// The calls of libibverbs that rdma-core 28 lacks. They are looked up at run time, so that the
/// same binary starts on old nodes too. packaging/check-symbols fails if such a call is linked.
namespace rdmabench {

using RegisterDmabuf = ibv_mr*(ibv_pd* pd, std::uint64_t offset, std::size_t length,
                               std::uint64_t iova, int fd, int access);

/// `ibv_reg_dmabuf_mr`, or null before rdma-core 34.
RegisterDmabuf* find_reg_dmabuf_mr();

/// Calls `ibv_query_gid_ex`, or reads sysfs before rdma-core 32. Returns nothing if the GID table
/// has no entry at `index`.
std::optional<ibv_gid_entry> query_gid(ibv_context* context, std::uint8_t port, int index);

}  // namespace rdmabench
