#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace rdmabench {

/// Owns a file descriptor.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

void make_nonblocking(int fd);

/// An eventfd with which one thread wakes another from poll. `fd()` is readable from `notify()`
/// until `clear()`.
class WakeupFd {
 public:
  WakeupFd();
  void notify() const;
  void clear() const;
  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  FileDescriptor fd_;
};

std::string errno_text(int error);

/// Reads a file that the user named; `-` is standard input. Throws InputError.
std::string read_file(const std::string& path);
/// Like read_file, for files too large to hold in memory. Every chunk but the last is 64 KiB.
void read_in_chunks(const std::string& path, const std::function<void(std::string_view)>& take);
/// Throws CannotRun.
void write_file(const std::string& path, std::string_view bytes);
/// A sysfs or procfs file without its surrounding white space, if it can be read.
std::optional<std::string> read_attribute(const std::string& path);

}  // namespace rdmabench
