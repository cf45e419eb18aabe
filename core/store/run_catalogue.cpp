#include "store/run_catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "store/rows.hpp"

namespace rdmabench {
namespace {

constexpr std::string_view kNewestFirst = "started DESC, id DESC";

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

}  // namespace

std::int64_t RunCatalogue::find(const std::string& reference) {
  const std::string newest = fmt::format(" ORDER BY {} LIMIT 1", kNewestFirst);
  const auto latest = database_.scalar("SELECT id FROM runs" + newest);
  if (!latest) throw InputError(fmt::format("{} holds no run yet", database_.path()));
  if (same_name(reference, "latest")) return *latest;

  const auto with_id = [&](std::string_view text) {
    const auto id = whole_number(text);
    return id ? database_.scalar("SELECT id FROM runs WHERE id = ?", {*id}) : std::nullopt;
  };
  const auto with_label = [&](const std::string& text) {
    return database_.scalar("SELECT id FROM runs WHERE label = ?" + newest, {text});
  };
  const std::string after_colon = reference.substr(reference.find(':') + 1);
  const auto by_id = with_id(reference.starts_with("id:") ? after_colon : reference);
  auto by_label = with_label(reference);
  if (!by_label && reference.starts_with("label:")) by_label = with_label(after_colon);
  if (by_id && by_label && by_id != by_label) {
    throw InputError(fmt::format(
        "{0} is the id of one run and the label of another; say id:{0} or label:{0}", reference));
  }
  if (by_id) return *by_id;
  if (by_label) return *by_label;
  throw InputError(fmt::format("{} has no run \"{}\"; `rdmabench runs` lists them",
                               database_.path(), printable(reference)));
}

std::vector<std::int64_t> RunCatalogue::find_all(const std::vector<std::string>& references) {
  std::vector<std::int64_t> ids;
  for (const std::string& reference : references) {
    if (const std::int64_t id = find(reference); std::ranges::count(ids, id) == 0)
      ids.push_back(id);
  }
  return ids.empty() ? std::vector{find("latest")} : ids;
}

std::vector<std::int64_t> RunCatalogue::run_ids() {
  std::vector<std::int64_t> ids;
  Cursor cursor = database_.query("SELECT id FROM runs ORDER BY started, id");
  while (cursor.next_row()) ids.push_back(cursor.number());
  return ids;
}

std::vector<std::int64_t> RunCatalogue::runs_with_tags(const Facts& tags) {
  std::string sql = "SELECT id FROM runs WHERE true";
  std::vector<SqlValue> parameters;
  for (const auto& [name, value] : tags) {
    sql += " AND EXISTS (SELECT 1 FROM json_each(runs.tags) WHERE key = ? AND value = ?)";
    parameters.insert(parameters.end(), {name, value});
  }
  std::vector<std::int64_t> ids;
  Cursor cursor = database_.query(sql + " ORDER BY started, id", parameters);
  while (cursor.next_row()) ids.push_back(cursor.number());
  return ids;
}

std::vector<RunListing> RunCatalogue::list() {
  const Transaction snapshot(database_, Transaction::Mode::kRead);
  std::vector<RunListing> listings;
  for (const std::int64_t id : run_ids()) {
    Cursor counts = database_.query(
        "SELECT sum(status = 'ok'), sum(status = 'skipped'), sum(status = 'failed'), sum(pending) "
        "FROM cells WHERE run_id = ?",
        {id});
    counts.next_row();
    const auto count = [&] { return static_cast<std::size_t>(counts.number()); };
    listings.push_back({read_run(database_, id), {count(), count(), count(), count()}});
  }
  return listings;
}

std::vector<std::int64_t> RunCatalogue::newest_of_each_testbed() {
  Cursor cursor = database_.query(
      fmt::format("SELECT (SELECT id FROM runs WHERE testbed IS each.testbed ORDER BY {} LIMIT 1) "
                  "FROM (SELECT DISTINCT testbed FROM runs) each ORDER BY each.testbed",
                  kNewestFirst));
  std::vector<std::int64_t> ids;
  while (cursor.next_row()) ids.push_back(cursor.number());
  return ids;
}

}  // namespace rdmabench
