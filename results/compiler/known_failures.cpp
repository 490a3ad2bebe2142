#include <nlohmann/json.hpp>

#include "results/baseline_file.h"
#include "results/compiler/formats.h"

namespace fenceline::results {
namespace {

constexpr std::array kFailingVerdicts{CompilerVerdict::Inconclusive, CompilerVerdict::Crashed, CompilerVerdict::Lost};

KnownFailure failure_of(const CompilerReport& report, const CompiledTest& test, const CompiledCase& one,
                        CompilerVerdict verdict) {
  return {test.name, one.spelling, report.arch, one.level, to_string(verdict)};
}

}  // namespace

std::set<KnownFailure> read_known_failures(const std::filesystem::path& path) {
  std::set<KnownFailure> known;
  read_baseline_file(path, [&](const nlohmann::json& entry) {
    known.insert({entry.at("test"), entry.at("spelling"), entry.at("arch"), entry.at("level"), entry.at("verdict")});
  });
  return known;
}

std::set<KnownFailure> updated_known_failures(const CompilerReport& report, std::set<KnownFailure> known) {
  for (const CompiledTest& test : report.tests) {
    for (const CompiledCase& one : test.cases) {
      for (const CompilerVerdict verdict : kFailingVerdicts) known.erase(failure_of(report, test, one, verdict));
      if (one.verdict != CompilerVerdict::Kept) known.insert(failure_of(report, test, one, one.verdict));
    }
  }
  return known;
}

std::string known_failures_text(const std::set<KnownFailure>& known) {
  std::vector<nlohmann::ordered_json> findings;
  findings.reserve(known.size());
  for (const KnownFailure& one : known) {
    findings.push_back({{"test", one.test},
                        {"spelling", one.spelling},
                        {"arch", one.arch},
                        {"level", one.level},
                        {"verdict", one.verdict}});
  }
  return baseline_file_text(findings);
}

std::size_t mark_known_failures(CompilerReport& report, const std::set<KnownFailure>& known) {
  std::size_t mended = 0;
  for (CompiledTest& test : report.tests) {
    for (CompiledCase& one : test.cases) {
      one.known = one.verdict != CompilerVerdict::Kept && known.contains(failure_of(report, test, one, one.verdict));
      for (const CompilerVerdict verdict : kFailingVerdicts) {
        mended +=
            one.verdict == CompilerVerdict::Kept && known.contains(failure_of(report, test, one, verdict)) ? 1 : 0;
      }
    }
  }
  return mended;
}

}  // namespace fenceline::results
