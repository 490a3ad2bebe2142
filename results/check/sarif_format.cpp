#include <fmt/core.h>

#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>

#include <algorithm>
#include "results/check/formats.h"
#include "support/text.h"

namespace fenceline::results {
namespace {

using Sarif = nlohmann::ordered_json;

// Relative to the working folder where it can be, since code hosts match results with their checkout that way.
std::string uri_of(const std::string& file) {
  const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
  std::string relative = path.lexically_relative(std::filesystem::current_path()).string();
  // A build system names the sources as it was given them, which may be through a link.
  if (std::error_code ignored; relative.starts_with("../"))
    relative = std::filesystem::relative(path, ignored).string();
  const bool inside = !relative.empty() && !relative.starts_with("../");
  std::string uri = inside ? "" : "file://";
  for (const char letter : inside ? relative : path.string()) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = std::isalnum(byte) != 0 || contains("/-._~+", {&letter, 1});
    uri += plain ? std::string{letter} : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// Braces and square brackets would be read as placeholders and links (SARIF 2.1.0, 3.11.5 and 3.11.6).
Sarif sarif_message(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '[' || letter == ']') escaped += '\\';
    if (letter == '{' || letter == '}') escaped += letter;
    escaped += letter;
  }
  return {{"text", escaped}};
}

Sarif sarif_location(const SourcePosition& position) {
  Sarif physical{{"artifactLocation", {{"uri", uri_of(position.file.empty() ? "." : position.file)}}}};
  if (position.line > 0) physical["region"]["startLine"] = position.line;
  if (position.line > 0 && position.column > 0) physical["region"]["startColumn"] = position.column;
  return {{"physicalLocation", physical}};
}

Sarif sarif_result(const CheckedFile& file, const FileFinding& reported, std::string_view level) {
  const checker::Finding& finding = reported.finding;
  Sarif related = Sarif::array();
  const auto relate = [&](const checker::Site& site, const std::string& what) {
    Sarif location = sarif_location(site.position());
    location["id"] = related.size();
    location["message"] = sarif_message(what);
    related.push_back(std::move(location));
  };
  relate(finding.first.site, describe(finding.first));
  if (finding.second) relate(finding.second->site, describe(*finding.second));
  for (const checker::RelatedSite& site : finding.related)
    relate(site.site, fmt::format("the {}", to_string(site.role)));
  const Fingerprint& print = reported.fingerprint;
  std::string repair =
      finding.repair.empty() ? "" : fmt::format("; {} ({})", finding.repair, to_string(finding.repair_trial));
  for (const std::string& consequence : finding.consequences) repair += "\nHence " + consequence;
  Sarif result{
      {"ruleId", to_string(finding.kind)},
      {"level", level},
      {"message", sarif_message(finding.message + repair)},
      {"locations", {sarif_location(finding.headline().position())}},
      {"relatedLocations", related},
      {"partialFingerprints", {{"fenceline/v1", fmt::format("{} {} {}", print.accesses, print.code, print.place)}}},
      {"properties", {{"launch", file.launches[reported.launch].options}}}};
  if (reported.known) {
    const bool has_comment = !reported.accepted_because.empty();
    result["suppressions"] = {{{"kind", has_comment ? "inSource" : "external"},
                               {"status", "accepted"},
                               {"justification", has_comment ? reported.accepted_because : "in the baseline"}}};
  }
  return result;
}

// An input with no verdict is a result too, or a dashboard would show it as clean.
Sarif sarif_warning(const SourcePosition& position, std::string_view message, std::string_view rule = "inconclusive") {
  return {{"ruleId", rule},
          {"level", "warning"},
          {"message", sarif_message(message)},
          {"locations", {sarif_location(position)}}};
}

Sarif sarif_rules() {
  Sarif rules = Sarif::array();
  for (const checker::KindInfo& kind : checker::all_kinds()) {
    rules.push_back({{"id", kind.name}, {"shortDescription", sarif_message(kind.summary)}});
  }
  rules.push_back(
      {{"id", "inconclusive"}, {"shortDescription", sarif_message("the input could not be checked in full")}});
  rules.push_back({{"id", "unused-suppression"}, {"shortDescription", sarif_message(kUnusedSuppression)}});
  return rules;
}

}  // namespace

std::string sarif_document(const std::vector<CheckedFile>& files) {
  Sarif results = Sarif::array();
  bool succeeded = true;
  for (const CheckedFile& file : files) {
    for (const FileFinding& hazard : file.hazards) results.push_back(sarif_result(file, hazard, "error"));
    for (const FileFinding& note : file.notes) results.push_back(sarif_result(file, note, "note"));
    for (const CheckedLaunch& launch : file.launches) {
      for (const checker::Doubt& doubt : launch.report.doubts) {
        results.push_back(
            sarif_warning(doubt.site ? doubt.site->position() : SourcePosition{file.file}, doubt.message));
      }
    }
    for (const SourcePosition& comment : file.unused_suppressions)
      results.push_back(sarif_warning(comment, kUnusedSuppression, "unused-suppression"));
    if (file.failure) results.push_back(sarif_warning({file.file}, file.failure->message));
    succeeded = succeeded && !file.failure;
  }
  // Either every result has the list or none has (SARIF 2.1.0, 3.27.23).
  if (std::ranges::any_of(results, [](const Sarif& result) { return result.contains("suppressions"); })) {
    for (Sarif& result : results) result.emplace("suppressions", Sarif::array());
  }
  const Sarif run{{"tool", {{"driver", {{"name", "fenceline"}, {"rules", sarif_rules()}}}}},
                  {"invocations", {{{"executionSuccessful", succeeded}}}},
                  {"results", results}};
  const Sarif document{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                       {"version", "2.1.0"},
                       {"runs", Sarif::array({run})}};
  return document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace fenceline::results
