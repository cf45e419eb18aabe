#include "fleet/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMaxNames = 100'000;
constexpr std::string_view kDigits = "0123456789";

[[noreturn]] void refuse_name(std::string_view item, std::string_view why) {
  throw InputError(fmt::format("\"{}\": {}", printable(item), why));
}

void check_count(std::string_view item, std::size_t count) {
  if (count > kMaxNames) refuse_name(item, fmt::format("it expands to over {} names", kMaxNames));
}

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items(1);
  bool in_brackets = false;
  bool in_comment = false;
  for (const char c : to_utf8(list)) {
    in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
    in_brackets = !in_comment && (c == '[' || (in_brackets && c != ']'));
    const bool blank = in_comment || c == ' ' || c == '\t' || c == '\r' || c == '\n';
    if (!in_brackets && (blank || c == ',')) {
      items.emplace_back();
    } else if (!blank) {
      items.back() += c;
    }
  }
  std::erase(items, "");
  return items;
}

/// `01-03,7`. A range keeps the width of its first number.
std::vector<std::string> numbers_in(std::string_view ranges, std::string_view item) {
  std::vector<std::string> numbers;
  for (const std::string& range : split(ranges, ',')) {
    const std::vector<std::string> bounds = split(range, '-');
    const auto is_number = [](const std::string& text) {
      return !text.empty() && text.size() < 10 &&
             text.find_first_not_of(kDigits) == std::string::npos;
    };
    if (bounds.empty() || bounds.size() > 2 || !std::ranges::all_of(bounds, is_number))
      refuse_name(item, "brackets hold numbers and ranges, as in node[01-08,12]");
    const std::size_t first = std::stoul(bounds.front());
    const std::size_t last = std::stoul(bounds.back());
    if (last < first) refuse_name(item, fmt::format("the range {} runs backwards", range));
    check_count(item, numbers.size() + last - first + 1);
    for (std::size_t number = first; number <= last; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, bounds.front().size()));
  }
  return numbers;
}

std::vector<std::string> expand_item(std::string_view item) {
  // ssh would take a name that starts with - for an option, and srun one with a / for a file.
  if (item.starts_with('-')) refuse_name(item, "a name cannot start with -");
  if (item.find('/') != std::string_view::npos) refuse_name(item, "a name cannot contain a /");
  if (item.find('=') != std::string_view::npos) refuse_name(item, "a name cannot contain a =");
  if (printable(item) != item) refuse_name(item, "a name cannot contain control characters");
  std::vector<std::string> names{""};
  for (std::string_view rest = item; !rest.empty();) {
    std::size_t length = std::min(rest.find_first_of("[]"), rest.size());
    std::vector<std::string> endings{std::string(rest.substr(0, length))};
    if (length == 0) {
      const std::size_t close = rest.find(']');
      if (close == 0 || close == std::string_view::npos)
        refuse_name(item, "a bracket is unmatched");
      endings = numbers_in(rest.substr(1, close - 1), item);
      length = close + 1;
    }
    check_count(item, names.size() * endings.size());
    std::vector<std::string> longer;
    longer.reserve(names.size() * endings.size());
    for (const std::string& name : names) {
      for (const std::string& ending : endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
    rest.remove_prefix(length);
  }
  return names;
}

std::vector<std::string> expand_items(const std::vector<std::string>& items) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const std::string& item : items) {
    for (std::string& name : expand_item(item)) {
      if (seen.insert(name).second) names.push_back(std::move(name));
    }
    check_count(item, names.size());
  }
  if (names.empty()) throw InputError("the list is empty");
  return names;
}

/// Open MPI allows spaces around the `=` of a setting.
std::string without_spaces_around_equals(std::string_view list) {
  std::string text;
  for (const char c : list) {
    if (c == '=') text.erase(text.find_last_not_of(" \t") + 1);
    if (!text.ends_with('=') || (c != ' ' && c != '\t')) text += c;
  }
  return text;
}

/// Whether this is a hostfile's `KEY=VALUE`. Throws for one that says how to log in, since leaving
/// that out would reach another account or another server.
bool is_hostfile_setting(std::string_view item) {
  const std::size_t equals = item.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string key = lowered(item.substr(0, equals));
  if (key == "user" || key == "username") refuse_name(item, "write the user as USER@HOST");
  if (key == "port") refuse_name(item, "set a node's SSH port in ~/.ssh/config");
  if (key.find_first_not_of(kDigits) == std::string::npos)
    refuse_name(item, "expected a node's name; a rankfile cannot be used as a hostfile");
  return true;
}

/// MPICH and Intel MPI write `node1:8`. An IPv6 address has more than one colon.
std::string without_process_count(const std::string& item) {
  const std::size_t colon = item.find(':');
  const bool has_count = colon != std::string::npos && colon > 0 && colon + 1 < item.size() &&
                         item.find_first_not_of(kDigits, colon + 1) == std::string::npos;
  return has_count ? item.substr(0, colon) : item;
}

}  // namespace

std::vector<std::string> expand_names(std::string_view list) {
  return expand_items(items_of(list));
}

std::vector<std::string> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  bool after_setting = false;
  for (const std::string& item : items_of(without_spaces_around_equals(to_utf8(list)))) {
    if (item.starts_with('^'))
      refuse_name(item, "a node cannot be excluded; remove it from the list");
    // A setting's value may be a list, as in `binding=user:0,2,4`.
    const bool more_values =
        after_setting && item.find_first_not_of("0123456789-") == std::string::npos;
    after_setting = more_values || (is_hostfile_setting(item) && !hosts.empty());
    if (!after_setting) hosts.push_back(without_process_count(item));
  }
  return expand_items(hosts);
}

std::vector<std::pair<std::string, std::string>> expand_pairs(std::string_view list) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& item : items_of(list)) {
    const std::vector<std::string> sides = split(item, ':');
    if (sides.size() != 2 || sides[0].empty() || sides[1].empty())
      refuse_name(item, "a pair is CLIENT:SERVER");
    const std::vector<std::string> clients = expand_item(sides[0]);
    const std::vector<std::string> servers = expand_item(sides[1]);
    if (clients.size() != servers.size() && clients.size() != 1 && servers.size() != 1) {
      refuse_name(item,
                  fmt::format("{} cannot be paired with {}", counted(clients.size(), "client"),
                              counted(servers.size(), "server")));
    }
    for (std::size_t i = 0; i < std::max(clients.size(), servers.size()); ++i) {
      const auto& [client, server] =
          pairs.emplace_back(clients[i % clients.size()], servers[i % servers.size()]);
      if (client == server) refuse_name(item, client + " cannot be paired with itself");
    }
    check_count(item, pairs.size());
  }
  if (pairs.empty()) throw InputError("the list is empty");
  return pairs;
}

}  // namespace rdmabench
