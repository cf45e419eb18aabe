#pragma once

#include <span>
#include <string_view>

#include "store/sqlite.hpp"

namespace rdmabench {

/// The files of results/migrations, in order. The schema's version is how many have been applied.
std::span<const std::string_view> migrations();

/// 0 for a file that holds nothing yet. Throws InputError as `migrate` does.
std::size_t schema_version(Database& database, std::size_t newest = migrations().size());

/// Applies the steps that the database lacks, all or none. Throws InputError if it belongs to
/// another program or to a later release.
void migrate(Database& database, std::span<const std::string_view> steps = migrations());

/// Throws CannotRun unless a write to this up-to-date database succeeds. It changes nothing.
void require_writable(Database& database);

}  // namespace rdmabench
