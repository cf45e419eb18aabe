#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace rdmabench {

/// A new file that appears whole or not at all, even if the machine fails. Until `commit` it is
/// called `PATH.part`. Each call throws CannotRun.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void require(bool success) const;

  std::string path_;
  std::string part_path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace rdmabench
