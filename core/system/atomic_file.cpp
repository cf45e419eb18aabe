#include "system/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/errors.hpp"
#include "system/file.hpp"

namespace rdmabench {

AtomicFile::AtomicFile(std::string path)
    : path_(std::move(path)),
      part_path_(path_ + ".part"),
      file_(std::fopen(part_path_.c_str(), "we"), std::fclose) {
  require(file_ != nullptr);
}

AtomicFile::~AtomicFile() {
  if (file_) unlink(part_path_.c_str());
}

void AtomicFile::require(bool success) const {
  if (!success) throw CannotRun(fmt::format("cannot write {}: {}", path_, errno_text(errno)));
}

void AtomicFile::write(std::string_view bytes) {
  require(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void AtomicFile::commit() {
  require(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0 &&
          std::rename(part_path_.c_str(), path_.c_str()) == 0);
  file_.reset();
  // This makes the new name last. Some file systems cannot sync a directory, so it may fail.
  const auto directory = std::filesystem::path(path_).replace_filename(".");
  fsync(FileDescriptor(open(directory.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

}  // namespace rdmabench
