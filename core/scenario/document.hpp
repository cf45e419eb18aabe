#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"

namespace rdmabench {

/// A JSON value that remembers where it was written, so that an error can point at it.
struct JsonNode {
  enum class Type { kScalar, kList, kObject };

  Type type = Type::kScalar;
  std::string key;    ///< its name, in an object
  std::string text;   ///< a scalar's text; null reads as "auto"
  std::string place;  ///< `sweep.json:7:12: matrix.size[2]`, or the option it came from
  std::vector<JsonNode> children;

  [[nodiscard]] bool is_list() const { return type == Type::kList; }
  [[nodiscard]] bool is_object() const { return type == Type::kObject; }

  [[noreturn]] void fail(std::string_view message) const;

  /// The member with this name in any letter case, or null.
  [[nodiscard]] const JsonNode* find(std::string_view name) const;
  [[nodiscard]] const JsonNode& require(std::string_view name) const;
  /// Fails unless this is an object with none but these keys.
  void reject_unknown_keys(const std::vector<std::string>& keys) const;
  /// The elements of a list, or else this node alone.
  [[nodiscard]] std::vector<const JsonNode*> elements() const;

  [[nodiscard]] const std::string& scalar() const;

  /// Returns `parser(scalar())`. If that throws InputError, the message gains this node's place.
  template <class Parser>
  auto parsed(Parser parser) const {
    const std::string& value = scalar();
    try {
      return parser(value);
    } catch (const InputError& error) {
      fail(error.what());
    }
  }
};

/// Reads UTF-8 JSON that may have comments and trailing commas. A repeated key is an error.
JsonNode parse_document(std::string text, const std::string& origin);

}  // namespace rdmabench
