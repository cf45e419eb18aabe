#include "store/stored_ceilings.hpp"

#include "base/errors.hpp"
#include "store/rows.hpp"

namespace rdmabench {
namespace {

/// Calls `take` with the id of each cell that has a bandwidth, and with as much of its result as a
/// ceiling depends on. It reads the run in parts, since an imported one can be of any size.
template <class Take>
void for_each_bandwidth(Database& database, std::int64_t run_id, const Take& take) {
  const std::string in_part =
      " FROM cells WHERE run_id = ? AND position BETWEEN ? AND ? AND bw_avg_gbps IS NOT NULL";
  CellResult result;
  for (const PositionRange part : parts_of_run(database, run_id)) {
    const std::vector<SqlValue> parameters{run_id, part.first, part.last};
    const auto configurations =
        read_configurations(database, "id IN (SELECT configuration_id" + in_part + ")", parameters);
    Cursor cursor = database.query(
        "SELECT id, configuration_id, mtu, bw_avg_gbps" + in_part + " ORDER BY position",
        parameters);
    while (cursor.next_row()) {
      const std::int64_t id = cursor.number();
      result.cell = configurations.at(cursor.number());
      result.effective.mtu = cursor.integer().value_or(kUnset);
      result.figures[Metric::kBandwidth] = cursor.real();
      take(id, result);
    }
  }
}

void store_ceilings_of(Database& database, std::int64_t run_id) {
  const RunCeilings ceilings = read_ceilings(database, run_id);
  if (!ceilings.any_link_known()) return;
  for_each_bandwidth(database, run_id, [&](std::int64_t id, const CellResult& result) {
    if (const auto lowest = ceilings.of(result).lowest())
      database.insert("ceilings", {{"cell_id", id}, {"gbps", lowest->gbps}});
  });
}

void replace_ceilings_of(Database& database, std::int64_t run_id) {
  database.execute("DELETE FROM stale_ceilings WHERE run_id = ?", {run_id});
  database.execute("DELETE FROM ceilings WHERE cell_id IN (SELECT id FROM cells WHERE run_id = ?)",
                   {run_id});
  try {
    store_ceilings_of(database, run_id);
  } catch (const InputError&) {
    return;  // A run that was damaged or deleted by hand must not hold up the others.
  }
}

void replace_stale_ceilings(Database& database) {
  // After an upgrade every run is stale. Other writers get their turn between the transactions.
  constexpr int kRunsInTransaction = 256;
  const auto next_stale = [&] { return database.scalar("SELECT min(run_id) FROM stale_ceilings"); };
  while (next_stale()) {
    Transaction transaction(database, Transaction::Mode::kWrite);
    for (int done = 0; done < kRunsInTransaction; ++done) {
      const auto run_id = next_stale();
      if (!run_id) break;
      replace_ceilings_of(database, *run_id);
    }
    transaction.commit();
  }
}

}  // namespace

RunCeilings read_ceilings(Database& database, std::int64_t run_id) {
  RunCeilings ceilings(read_run(database, run_id));
  if (!ceilings.any_link_known()) return ceilings;
  for_each_bandwidth(database, run_id, [&](std::int64_t, const CellResult& result) {
    ceilings.drop_links_exceeded_by(result);
  });
  return ceilings;
}

ResultsDatabase::~ResultsDatabase() {
  try {
    if (!is_open() || scalar("SELECT total_changes()") == 0) return;
    // A cache is not worth keeping the user waiting for another program's lock.
    const ShortLockTimeout brief(*this);
    replace_stale_ceilings(*this);
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace rdmabench
