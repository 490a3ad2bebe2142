#include "analysis/recording/manifest.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "analysis/recording/reader.h"
#include "support/error.h"
#include "support/files.h"

namespace fenceline::recording {
namespace {

constexpr const char* kManifestName = "recording.json";
constexpr std::size_t kMostManifestBytes = 1 << 20;

}  // namespace

bool is_recording(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / kManifestName, ignored);
}

void start_recording(const std::filesystem::path& folder, const Manifest& manifest) {
  std::error_code error;
  if (is_recording(folder)) {
    read_manifest(folder);
    for (const std::filesystem::path& calls : call_files(folder)) std::filesystem::remove(calls, error);
    for (const char* part : {"blobs", kSourcesName}) std::filesystem::remove_all(folder / part, error);
  } else if (std::filesystem::exists(folder, error) &&
             !(std::filesystem::is_directory(folder, error) && std::filesystem::is_empty(folder, error))) {
    throw InputError({folder}, "this is no recording, so it is not replaced; give --record a new folder");
  }
  write_manifest(folder, manifest);
  std::filesystem::create_directory(folder / "blobs", error);
}

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  const nlohmann::json json{{"version", kVersion},
                            {"program", manifest.program},
                            {"is_simulated", manifest.is_simulated},
                            {"status", manifest.status ? nlohmann::json(*manifest.status) : nullptr},
                            {"stopped_by", manifest.stopped_by}};
  write_file(folder / kManifestName, json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

Manifest read_manifest(const std::filesystem::path& folder) try {
  const nlohmann::json json = nlohmann::json::parse(read_text(folder / kManifestName, kMostManifestBytes));
  if (json.at("version") != kVersion)
    throw InputError({folder}, fmt::format("this recording is not of version {}; record the program again", kVersion));
  Manifest manifest{json.at("program"), json.at("is_simulated"), std::nullopt, json.at("stopped_by")};
  if (!json.at("status").is_null()) manifest.status = json.at("status").get<int>();
  return manifest;
} catch (const nlohmann::json::exception& error) {
  throw InputError({folder / kManifestName},
                   fmt::format("this is not the file of a recording ({}); record into a new folder", error.what()));
}

}  // namespace fenceline::recording
