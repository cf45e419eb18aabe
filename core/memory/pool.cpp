#include "memory/pool.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "system/adapters.hpp"
#include "system/driver_answers.hpp"

namespace rdmabench {

const CudaStartup& BufferPool::cuda_startup() {
  return cuda_startup_ ? *cuda_startup_ : cuda_startup_.emplace();
}

const Facts& BufferPool::cuda_answers() {
  if (cuda_answers_.empty()) cuda_answers_ = cuda_startup().query();
  return cuda_answers_;
}

int BufferPool::gpu_ordinal() {
  if (!gpu_ordinal_) {
    SystemTree tree;
    gpu_ordinal_ =
        static_cast<int>(nearest_gpu(tree, device_.name(), cuda_pci_addresses(cuda_answers())));
  }
  return *gpu_ordinal_;
}

const Gpu& BufferPool::gpu() {
  if (!gpu_ && !gpu_error_) {
    try {
      gpu_ = std::make_unique<Gpu>(cuda_startup(), gpu_ordinal());
    } catch (const Unsupported&) {
      gpu_error_ = std::current_exception();
    }
  }
  if (!gpu_) std::rethrow_exception(gpu_error_);
  return *gpu_;
}

Facts BufferPool::gpu_facts() {
  try {
    return gpu().facts();
  } catch (const Unsupported& absent) {
    return {{"gpu_absent", absent.what()}};
  }
}

std::unique_ptr<Buffer> BufferPool::allocate(const Key& key, std::size_t bytes) {
  const auto [memory, hugepages, relaxed_ordering] = key;
  const BufferRequest request{device_, bytes, relaxed_ordering};
  switch (memory) {
    case Memory::kHost:
      return make_host_buffer(request, hugepages, placement_);
    case Memory::kPeermem:
      return make_peermem_buffer(request, gpu());
    case Memory::kDmabuf:
      return make_dmabuf_buffer(request, gpu());
    case Memory::kOther:
    case Memory::kUnknown:
      throw Unsupported(
          fmt::format("memory \"{}\" only describes imported results, and cannot be measured",
                      name_of(memory)));
  }
  no_such_enumerator();
}

Buffer& BufferPool::buffer_for(const Cell& cell, End end, std::size_t bytes) {
  if (bytes > max_bytes_) {
    throw Unsupported(fmt::format("the buffers need {}, and the limit is {}; see --max-memory",
                                  format_size(static_cast<std::int64_t>(bytes)),
                                  format_size(static_cast<std::int64_t>(max_bytes_))));
  }
  const Memory memory = cell.memory(end);
  if (on_gpu(memory)) gpu();
  const Key key{memory, !on_gpu(memory) && cell.has(Axis::kHugepages),
                cell.has(Axis::kRelaxedOrdering)};
  if (const auto found = cache_.find(key); found != cache_.end() && found->second.bytes >= bytes) {
    return *found->second.buffer;
  }
  cache_.erase(key);
  std::uint64_t total = bytes;
  for (const auto& entry : cache_) total += entry.second.bytes;
  if (total > max_bytes_) cache_.clear();

  std::unique_ptr<Buffer> buffer;
  try {
    buffer = allocate(key, bytes);
  } catch (const std::runtime_error&) {
    // The cached buffers may be what fills the GPU's BAR1 or the locked-memory limit, so free them
    // and try once more.
    if (cache_.empty()) throw;
    cache_.clear();
    buffer = allocate(key, bytes);
  }
  return *cache_.emplace(key, Entry{std::move(buffer), bytes}).first->second.buffer;
}

}  // namespace rdmabench
