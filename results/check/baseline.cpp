#include "results/check/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/repair/editor.h"
#include "results/check/fingerprints.h"
#include "results/check/source_lines.h"

namespace fenceline::results {
namespace {

// Without blanks and comments. A call of a wrapper counts together with the line inside it.
std::string statement_at(const checker::Site& site, SourceLines& lines) {
  std::string text;
  for (const SourcePosition& position : site.source)
    text += repair::without_comments(std::string(lines.at(position).value_or("")));
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  return text;
}

std::string statements_of(const CheckedFile& file, const FileFinding& hazard, SourceLines& lines) {
  const checker::Finding& finding = hazard.finding;
  std::string text;
  if (file.language == CheckedFile::Language::Cuda || file.language == CheckedFile::Language::Recorded) {
    text = statement_at(finding.first.site, lines) + (finding.second ? statement_at(finding.second->site, lines) : "");
  }
  if (text.empty()) {
    const Fingerprint& fingerprint = hazard.fingerprint;
    text = (fingerprint.addresses.empty() ? fingerprint.place : fingerprint.addresses) +
           (finding.bytes ? finding.bytes->object : "");
  }
  return hash_of_text(text);
}

// An entry for each of the file's hazards.
std::vector<KnownFinding> entries_of(const CheckedFile& file) {
  SourceLines lines(file);
  std::vector<KnownFinding> entries;
  entries.reserve(file.hazards.size());
  for (const FileFinding& hazard : file.hazards) {
    entries.push_back({hazard.fingerprint, std::filesystem::path(file.file).filename().string(), file.kernel_of(hazard),
                       statements_of(file, hazard, lines)});
  }
  return entries;
}

// An entry that has no statements goes by its place alone.
bool same_anywhere(const KnownFinding& known, const KnownFinding& found) {
  const Fingerprint& one = known.fingerprint;
  const Fingerprint& other = found.fingerprint;
  return one.accesses == other.accesses && one.code == other.code && one.place == other.place &&
         (known.statements.empty() || known.statements == found.statements || one.addresses == other.addresses);
}

bool same_in_same_file(const KnownFinding& known, const KnownFinding& found) {
  return same_anywhere(known, found) && known.file == found.file;
}

bool alike_in_changed_code(const KnownFinding& known, const KnownFinding& found) {
  return known.fingerprint.accesses == found.fingerprint.accesses && known.fingerprint.code != found.fingerprint.code &&
         known.statements == found.statements;
}

bool alike_in_changed_file(const KnownFinding& known, const KnownFinding& found) {
  return alike_in_changed_code(known, found) && known.file == found.file;
}

bool alike_in_changed_kernel(const KnownFinding& known, const KnownFinding& found) {
  return alike_in_changed_code(known, found) && known.kernel == found.kernel;
}

}  // namespace

std::vector<KnownFinding> read_baseline(const std::filesystem::path& path) {
  std::vector<KnownFinding> baseline;
  read_baseline_file(path, [&](const nlohmann::json& entry) {
    baseline.push_back({{entry.at("accesses"), entry.at("code"), entry.at("place"), entry.value("addresses", "")},
                        entry.at("file"),
                        entry.at("kernel"),
                        entry.value("statements", "")});
  });
  return baseline;
}

std::string baseline_text(const std::vector<CheckedFile>& files, std::vector<KnownFinding> entries) {
  for (const CheckedFile& file : files) {
    auto hazard = file.hazards.begin();
    for (KnownFinding& known : entries_of(file)) {
      if (hazard++->accepted_because.empty()) entries.push_back(std::move(known));
    }
  }
  std::vector<nlohmann::ordered_json> findings;
  for (const KnownFinding& known : entries) {
    findings.push_back({{"file", known.file},
                        {"kernel", known.kernel},
                        {"accesses", known.fingerprint.accesses},
                        {"code", known.fingerprint.code},
                        {"place", known.fingerprint.place},
                        {"addresses", known.fingerprint.addresses},
                        {"statements", known.statements}});
  }
  return baseline_file_text(findings);
}

std::size_t mark_known(std::vector<CheckedFile>& files, std::vector<KnownFinding> baseline) {
  std::vector<std::pair<bool*, KnownFinding>> hazards;
  for (CheckedFile& file : files) {
    auto hazard = file.hazards.begin();
    for (KnownFinding& found : entries_of(file)) hazards.emplace_back(&hazard++->known, std::move(found));
  }
  for (const auto covers :
       std::array{same_in_same_file, same_anywhere, alike_in_changed_file, alike_in_changed_kernel}) {
    const auto key_of = [by_place = covers == same_in_same_file || covers == same_anywhere](const KnownFinding& each) {
      return each.fingerprint.accesses + (by_place ? each.fingerprint.code + each.fingerprint.place : each.statements);
    };
    std::multimap<std::string, KnownFinding> unused;
    for (KnownFinding& known : std::exchange(baseline, {})) unused.emplace(key_of(known), known);
    for (const auto& [is_known, found] : hazards) {
      if (*is_known) continue;
      const std::string key = key_of(found);
      auto entry = unused.lower_bound(key);
      while (entry != unused.end() && entry->first == key && !covers(entry->second, found)) ++entry;
      *is_known = entry != unused.end() && entry->first == key;
      if (*is_known) unused.erase(entry);
    }
    for (auto& [key, known] : unused) baseline.push_back(std::move(known));
  }
  return baseline.size();
}

}  // namespace fenceline::results
