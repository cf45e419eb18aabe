#pragma once

#include <set>
#include <string>
#include <string_view>

#include "model/json.hpp"

namespace rdmabench {

/// Raised only by a change that a list of features cannot describe. Peers must agree on it.
constexpr int kProtocolVersion = 1;

/// What a peer's release can do, as its `hello` lists it: `axis:qps`, `axis:op=read`,
/// `setting:warmup`, `request:arm`. We ask a peer for nothing that it has not listed.
class Features {
 public:
  static Features ours();
  /// A `hello` that lists nothing is release 0.1.0's.
  static Features from_hello(const Json& hello);

  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] const std::set<std::string>& names() const { return names_; }
  [[nodiscard]] bool has_axis(std::string_view name) const;
  [[nodiscard]] bool has_request(std::string_view type) const;

  /// These throw Unsupported, which names `end` as the one to upgrade, if the peer lacks something.
  /// It may lack an axis or a setting that is at its default: that is what it does anyway.
  void require(const Cell& cell, End end) const;
  void require(const RunSettings& settings, End end) const;

 private:
  std::string version_;
  std::set<std::string> names_;
};

/// For the end whose release, `version`, does not know `what`.
Unsupported upgrade_needed(End end, std::string_view version, std::string_view what);

/// The first message in each direction. Its `type`, `protocol` and `version` never change.
Json make_hello();

/// Empty if the peer's `hello` has our protocol version, and else a sentence with both versions.
std::string protocol_mismatch(const Json& hello, End peer);

}  // namespace rdmabench
