#include "scenario/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "scenario/key_hint.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxDepth = 32;

/// The length of the comment or no-break space at the start of `text`, or 0.
std::size_t ignorable(std::string_view text) {
  if (text.starts_with("//") || text.starts_with('#')) {
    return std::min(text.find_first_of("\r\n"), text.size());
  }
  if (text.starts_with("/*")) {
    const auto end = text.find("*/", 2);
    return end == std::string_view::npos ? 0 : end + 2;
  }
  return text.starts_with("\u00A0") ? 2 : 0;
}

/// Replaces comments, trailing commas and no-break spaces by spaces, so that the text is strict
/// JSON and every line and column number stays the same.
void make_strict(std::string& text) {
  std::size_t comma = std::string::npos;
  char previous = '\0';
  for (std::size_t at = 0; at < text.size();) {
    for (std::size_t i = at, end = at + ignorable(std::string_view(text).substr(at)); i < end;
         ++i) {
      if (text[i] != '\n' && text[i] != '\r') text[i] = ' ';
    }
    const char c = text[at];
    if (!trimmed({&c, 1}).empty()) {
      if ((c == ']' || c == '}') && comma != std::string::npos) text[comma] = ' ';
      comma = c == ',' && previous != '[' && previous != '{' ? at : std::string::npos;
      previous = c;
    }
    at = c == '"' ? end_of_json_string(text, at) : at + 1;
  }
}

/// Builds JsonNodes from the parser's events. The stream's position shows where each token ended.
class DocumentBuilder : public nlohmann::json::json_sax_t {
 public:
  DocumentBuilder(std::string_view text, std::istringstream& stream, std::string_view origin)
      : text_(text), stream_(stream), origin_(origin) {}

  JsonNode take() { return std::move(root_); }

  bool null() override { return add(JsonNode::Type::kScalar, "auto"); }
  bool boolean(bool value) override {
    return add(JsonNode::Type::kScalar, value ? "true" : "false");
  }
  bool number_integer(number_integer_t value) override {
    return add(JsonNode::Type::kScalar, std::to_string(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return add(JsonNode::Type::kScalar, std::to_string(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return add(JsonNode::Type::kScalar, text);
  }
  bool string(string_t& value) override { return add(JsonNode::Type::kScalar, value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return add(JsonNode::Type::kObject, ""); }
  bool start_array(std::size_t /*size*/) override { return add(JsonNode::Type::kList, ""); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_ = trimmed(name);
    key_place_ = next_place();
    std::string spelled = lowered(key_);
    std::ranges::replace(spelled, '-', '_');
    if (!open_.back().keys.insert(spelled).second) {
      throw InputError(fmt::format("{}: the key \"{}\" is repeated; keep one, or make it a list",
                                   key_place_, printable(key_)));
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view what = error.what();
    const auto dash = what.find(" - ");
    what.remove_prefix(dash != std::string_view::npos ? dash + 3 : what.find("] ") + 2);
    what = what.substr(0, what.find("; last read"));
    throw InputError(fmt::format(
        R"({}: not valid JSON: {}. Names, and values such as "64K" or "0x68", need straight double quotes)",
        place_at(std::max<std::size_t>(position, 1) - 1), printable(what.substr(0, 200))));
  }

 private:
  struct OpenContainer {
    JsonNode* node;
    std::string path;
    std::set<std::string> keys;
  };

  /// Offsets only grow, so lines are counted once.
  std::string place_at(std::size_t offset) {
    for (; counted_ < std::min(offset, text_.size()); ++counted_) {
      if (text_[counted_] == '\n' ||
          (text_[counted_] == '\r' && !text_.substr(counted_).starts_with("\r\n"))) {
        ++line_;
        line_start_ = counted_ + 1;
      }
    }
    return fmt::format("{}:{}:{}", origin_, line_, counted_ - line_start_ + 1);
  }

  /// Where the token just read began: past the punctuation that follows the one before.
  std::string next_place() {
    const std::size_t start = text_.find_first_not_of(" \t\r\n,:]}", read_);
    read_ = text_.size() - static_cast<std::size_t>(stream_.rdbuf()->in_avail());
    return place_at(start);
  }

  bool add(JsonNode::Type type, const std::string& text) {
    std::string place = next_place();
    std::string path;
    JsonNode* node = &root_;
    if (!open_.empty()) {
      const OpenContainer& parent = open_.back();
      node = &parent.node->children.emplace_back();
      if (parent.node->is_object()) {
        node->key = key_;
        place = key_place_;
        path = parent.path + (parent.path.empty() ? "" : ".") + printable(key_.substr(0, 64));
      } else {
        path = fmt::format("{}[{}]", parent.path, parent.node->children.size() - 1);
      }
    }
    node->type = type;
    node->text = text;
    node->place = path.empty() ? place : place + ": " + path;
    if (type != JsonNode::Type::kScalar) open_.push_back({node, path, {}});
    if (open_.size() > kMaxDepth) node->fail("nested too deeply");
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::istringstream& stream_;
  std::string_view origin_;
  JsonNode root_;
  std::vector<OpenContainer> open_;
  std::string key_;
  std::string key_place_;
  std::size_t read_ = 0;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  std::size_t line_start_ = 0;
};

}  // namespace

void JsonNode::fail(std::string_view message) const {
  throw InputError(fmt::format("{}: {}", place, message));
}

const JsonNode* JsonNode::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      children, [&](const JsonNode& child) { return same_name(child.key, name); });
  return found == children.end() ? nullptr : &*found;
}

const JsonNode& JsonNode::require(std::string_view name) const {
  const JsonNode* member = find(name);
  if (member == nullptr) fail(fmt::format("\"{}\" is missing", name));
  return *member;
}

void JsonNode::reject_unknown_keys(const std::vector<std::string>& keys) const {
  if (!is_object()) fail("expected an object, in braces");
  for (const JsonNode& child : children) {
    if (std::ranges::none_of(keys, [&](const auto& name) { return same_name(name, child.key); })) {
      child.fail(
          fmt::format("unknown key \"{}\"; {}", printable(child.key), key_hint(child.key, keys)));
    }
  }
}

std::vector<const JsonNode*> JsonNode::elements() const {
  if (!is_list()) return {this};
  std::vector<const JsonNode*> all;
  all.reserve(children.size());
  for (const JsonNode& child : children) all.push_back(&child);
  return all;
}

const std::string& JsonNode::scalar() const {
  if (type != Type::kScalar) {
    fail(is_list() ? "expected a single value, not a list"
                   : "expected a single value, not an object");
  }
  return text;
}

JsonNode parse_document(std::string text, const std::string& origin) {
  make_strict(text);
  if (trimmed(text).empty()) throw InputError(fmt::format("{}: the file is empty", origin));
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not a text file", origin));
  }
  std::istringstream stream(text);
  DocumentBuilder builder(text, stream, origin);
  nlohmann::json::sax_parse(stream, &builder);
  return builder.take();
}

}  // namespace rdmabench
