#pragma once

#include "store/sqlite.hpp"

namespace rdmabench::test {

/// Holds the lock of a query whose output waits in a pager. Closing any descriptor of the file
/// drops that lock, so a test must not read the file in another way meanwhile.
class OpenQuery {
 public:
  explicit OpenQuery(const std::string& path)
      : database_(path, false), transaction_(database_, Transaction::Mode::kRead) {
    database_.scalar("SELECT count(*) FROM sqlite_schema");
  }

 private:
  Database database_;
  Transaction transaction_;
};

}  // namespace rdmabench::test
