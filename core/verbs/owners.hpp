#pragma once

#include <infiniband/verbs.h>

#include <memory>

/// Move-only owners of verbs objects. Declare a parent before its children, so that the children
/// are destroyed first.
namespace rdmabench {

template <auto kDestroy>
struct Destroyer {
  template <class T>
  void operator()(T* object) const {
    kDestroy(object);
  }
};

template <class T, auto kDestroy>
using Owner = std::unique_ptr<T, Destroyer<kDestroy>>;

inline void free_thread_domain(ibv_td* domain) { ibv_dealloc_td(domain); }

using Context = Owner<ibv_context, ibv_close_device>;
using ProtectionDomain = Owner<ibv_pd, ibv_dealloc_pd>;
using ThreadDomain = Owner<ibv_td, free_thread_domain>;
using MemoryRegion = Owner<ibv_mr, ibv_dereg_mr>;
using CompletionQueue = Owner<ibv_cq, ibv_destroy_cq>;
using SharedReceiveQueue = Owner<ibv_srq, ibv_destroy_srq>;
using QueuePair = Owner<ibv_qp, ibv_destroy_qp>;
using AddressHandle = Owner<ibv_ah, ibv_destroy_ah>;

}  // namespace rdmabench
