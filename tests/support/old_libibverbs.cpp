#include "support/old_libibverbs.hpp"

#include <dlfcn.h>
#include <link.h>

#include <stdexcept>

#include "system/file.hpp"

namespace rdmabench::test {

std::string libibverbs_without(const std::string& function, const Scratch& scratch) {
  void* library = dlopen("libibverbs.so.1", RTLD_NOW);
  const link_map* loaded = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0)
    throw std::runtime_error(dlerror());
  std::string bytes = read_file(loaded->l_name);
  // The table of dynamic symbols' names comes first in the file.
  if (const auto name = bytes.find(function + '\0'); name != std::string::npos)
    bytes[name + function.size() - 1] = '?';
  scratch.write("old/libibverbs.so.1", bytes);
  return scratch.path("old");
}

}  // namespace rdmabench::test
