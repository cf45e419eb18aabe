#include "store/migrate.hpp"

#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"

namespace rdmabench {
namespace {

constexpr std::int64_t kApplicationId = 0x5244'4D42;  // "RDMB"

std::size_t version_of(Database& database, std::size_t newest) {
  if (database.scalar("PRAGMA application_id") != kApplicationId) {
    if (database.scalar("SELECT count(*) FROM sqlite_schema") == 0) return 0;
    throw InputError(
        fmt::format("{} is another program's database; choose a file with --db", database.path()));
  }
  const auto version = static_cast<std::size_t>(database.scalar("PRAGMA user_version").value_or(0));
  if (version > newest) {
    throw InputError(
        fmt::format("{} has schema version {}, and this release knows up to {}; upgrade rdmabench",
                    database.path(), version, newest));
  }
  return version;
}

}  // namespace

std::span<const std::string_view> migrations() {
  static constexpr auto kSteps = std::to_array<std::string_view>({
#include "migrations.inc"
  });
  return kSteps;
}

std::size_t schema_version(Database& database, std::size_t newest) {
  const Transaction reading(database, Transaction::Mode::kRead);
  return version_of(database, newest);
}

void migrate(Database& database, std::span<const std::string_view> steps) {
  if (schema_version(database, steps.size()) == steps.size()) return;
  Transaction writing(database, Transaction::Mode::kWrite);
  // Read the version again, because another process may have migrated the file meanwhile.
  for (const std::string_view step : steps.subspan(version_of(database, steps.size()))) {
    database.run_script(std::string(step));
  }
  database.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                  kApplicationId, steps.size()));
  writing.commit();
}

void require_writable(Database& database) {
  Transaction proof(database, Transaction::Mode::kWrite);
  database.run_script(
      fmt::format("PRAGMA user_version = {}", version_of(database, migrations().size())));
  proof.commit();
}

}  // namespace rdmabench
