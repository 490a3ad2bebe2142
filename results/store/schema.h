// The store's tables, and the one way to open them. A file that is refused has not been changed.
#pragma once

#include <filesystem>
#include <span>

#include "results/store/sqlite.h"

namespace fenceline::results {

enum class Access { Read, Write };

// Step N takes a store from version N to N + 1, starting from an empty file. A released step never changes.
using Migrations = std::span<const char* const>;

Migrations store_migrations();

// A writer creates the store or upgrades it, in one transaction. A reader of an older store upgrades a private copy.
// Throws InputError for a file that is missing, foreign, newer or damaged.
Database open_store_database(const std::filesystem::path& path, Access access,
                             Migrations migrations = store_migrations());

}  // namespace fenceline::results
