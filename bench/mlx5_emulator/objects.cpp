#include "objects.hpp"

#include <cerrno>

#include "options.hpp"

namespace mlx5_emulator {
namespace {

constexpr std::uint32_t kFirstHandle = 0x100;
constexpr std::uint32_t kHandleCount = 1U << 18U;

}  // namespace

/// A handle is used again as late as possible, so that a stale key or QP number fails.
Object& ObjectTable::adopt(std::unique_ptr<Object> object, std::initializer_list<Object*> parents) {
  if (size_ == kHandleCount - kFirstHandle) abort_with("it has run out of handles");
  do {
    last_handle_ = std::max(kFirstHandle, (last_handle_ + 1) % kHandleCount);
    if (last_handle_ >= objects_.size()) objects_.resize(last_handle_ + 1);
  } while (objects_[last_handle_]);
  object->handle = last_handle_;
  for (Object* parent : parents) {
    if (parent == nullptr) continue;
    object->parents.push_back(parent);
    ++parent->children;
  }
  ++size_;
  objects_[last_handle_] = std::move(object);
  return *objects_[last_handle_];
}

int ObjectTable::destroy(Object* object) {
  if (object == nullptr) return EINVAL;
  if (object->children > 0) return EBUSY;
  for (Object* parent : object->parents) --parent->children;
  --size_;
  objects_[object->handle].reset();
  return 0;
}

}  // namespace mlx5_emulator
