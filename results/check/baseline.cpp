#include "results/check/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <nlohmann/json.hpp>

#include "analysis/repair/roles.h"

namespace fenceline::results {
namespace {

// Synchronization is left out, so that a second fault does not disguise the first.
std::string hash_of_accesses(const ptx::Function& function) {
  boost::crc_32_type hash;
  for (const ptx::Instruction& instruction : function.instructions) {
    if ((repair::roles_of(instruction.opcode) & repair::kWork) == 0) continue;
    hash.process_bytes(instruction.opcode.c_str(), instruction.opcode.size() + 1);
  }
  return fmt::format("{:08x}", hash.checksum());
}

std::string ordinal_of(const checker::Site& site, const ptx::Module& module) {
  const std::vector<ptx::Instruction>& all = module.functions[site.function].instructions;
  return std::to_string(
      std::ranges::count(all.begin(), all.begin() + site.instruction, site.opcode, &ptx::Instruction::opcode));
}

KnownFinding as_known(const CheckedFile& file, const ReportedFinding& hazard) {
  return {hazard.fingerprint, std::filesystem::path(file.file).filename().string(), file.kernel_of(hazard)};
}

bool same_in_same_file(const KnownFinding& known, const KnownFinding& found) {
  return known.fingerprint == found.fingerprint && known.file == found.file;
}

bool same_anywhere(const KnownFinding& known, const KnownFinding& found) {
  return known.fingerprint == found.fingerprint;
}

bool alike_in_changed_file(const KnownFinding& known, const KnownFinding& found) {
  return known.fingerprint.accesses == found.fingerprint.accesses && known.fingerprint.code != found.fingerprint.code &&
         known.file == found.file;
}

bool alike_in_changed_kernel(const KnownFinding& known, const KnownFinding& found) {
  return known.fingerprint.accesses == found.fingerprint.accesses && known.fingerprint.code != found.fingerprint.code &&
         known.kernel == found.kernel;
}

}  // namespace

Fingerprint fingerprint_of(const checker::Finding& finding, const ptx::Module* module) {
  Fingerprint fingerprint{fmt::format("{} {}", to_string(finding.kind), finding.first.site.opcode)};
  if (finding.second) fingerprint.accesses += " " + finding.second->site.opcode;
  if (finding.bytes) fingerprint.accesses += " " + finding.bytes->space;
  if (module == nullptr) {
    fingerprint.place = finding.first.thread.name + (finding.second ? "," + finding.second->thread.name : "");
    return fingerprint;
  }
  fingerprint.code = hash_of_accesses(module->functions[finding.first.site.function]);
  fingerprint.place = ordinal_of(finding.first.site, *module);
  if (finding.second) fingerprint.place += "," + ordinal_of(finding.second->site, *module);
  return fingerprint;
}

std::vector<KnownFinding> read_baseline(const std::filesystem::path& path) {
  std::vector<KnownFinding> baseline;
  read_baseline_file(path, [&](const nlohmann::json& entry) {
    baseline.push_back(
        {{entry.at("accesses"), entry.at("code"), entry.at("place")}, entry.at("file"), entry.at("kernel")});
  });
  return baseline;
}

std::string baseline_text(const std::vector<CheckedFile>& files) {
  std::vector<nlohmann::ordered_json> findings;
  for (const CheckedFile& file : files) {
    for (const ReportedFinding& hazard : file.hazards) {
      const KnownFinding known = as_known(file, hazard);
      findings.push_back({{"file", known.file},
                          {"kernel", known.kernel},
                          {"accesses", known.fingerprint.accesses},
                          {"code", known.fingerprint.code},
                          {"place", known.fingerprint.place}});
    }
  }
  return baseline_file_text(findings);
}

std::size_t mark_known(std::vector<CheckedFile>& files, std::vector<KnownFinding> baseline) {
  for (const auto covers :
       std::array{same_in_same_file, same_anywhere, alike_in_changed_file, alike_in_changed_kernel}) {
    for (CheckedFile& file : files) {
      for (ReportedFinding& hazard : file.hazards) {
        if (hazard.known) continue;
        const KnownFinding found = as_known(file, hazard);
        const auto entry =
            std::ranges::find_if(baseline, [&](const KnownFinding& known) { return covers(known, found); });
        hazard.known = entry != baseline.end();
        if (hazard.known) baseline.erase(entry);
      }
    }
  }
  return baseline.size();
}

}  // namespace fenceline::results
