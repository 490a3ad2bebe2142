#include <nlohmann/json.hpp>

#include "results/check/formats.h"

namespace fenceline::results {
namespace {

using CheckJson = nlohmann::ordered_json;

CheckJson extent_json(const Extent& extent) { return {extent.x, extent.y, extent.z}; }

CheckJson position_json(const SourcePosition& position) {
  return {{"file", position.file}, {"line", position.line}, {"column", position.column}};
}

CheckJson site_json(const CheckedFile& file, const checker::Site& site) {
  CheckJson record = position_json(file.position_of(site));
  record["opcode"] = site.opcode;
  record["source"] = CheckJson::array();
  for (const SourcePosition& frame : site.source) record["source"].push_back(position_json(frame));
  return record;
}

CheckJson access_json(const CheckedFile& file, const checker::Access& access) {
  CheckJson record = site_json(file, access.site);
  record["what"] = access.what;
  record["writes"] = access.writes;
  record["asynchronous"] = access.asynchronous;
  if (!access.thread.name.empty()) {
    record["thread_name"] = access.thread.name;
    return record;
  }
  record["block"] = extent_json(access.thread.block);
  record["thread"] = extent_json(access.thread.thread);
  if (!access.thread.launch.empty()) record["launch"] = access.thread.launch;
  if (access.thread.in_predecessor) record["in_predecessor"] = true;
  return record;
}

CheckJson findings_json(const CheckedFile& file, const std::vector<FileFinding>& findings) {
  CheckJson list = CheckJson::array();
  for (const FileFinding& reported : findings) {
    const checker::Finding& finding = reported.finding;
    CheckJson record{{"kind", to_string(finding.kind)},
                     {"message", finding.message},
                     {"missing", finding.missing_edge},
                     {"repair", finding.repair},
                     {"repair_trial", to_string(finding.repair_trial)},
                     {"first", access_json(file, finding.first)},
                     {"second", finding.second ? access_json(file, *finding.second) : CheckJson()},
                     {"memory", nullptr},
                     {"related", CheckJson::array()},
                     {"conflicts", finding.occurrences},
                     {"launch", reported.launch},
                     {"known", reported.known}};
    if (!finding.contents.empty()) record["fill"] = finding.contents;
    if (!finding.consequences.empty()) record["consequences"] = finding.consequences;
    if (!reported.accepted_because.empty()) record["suppressed"] = reported.accepted_because;
    if (const auto& bytes = finding.bytes) {
      record["memory"] = {
          {"space", bytes->space}, {"object", bytes->object}, {"offset", bytes->offset}, {"bytes", bytes->size}};
    }
    for (const checker::RelatedSite& related : finding.related) {
      record["related"].emplace_back(site_json(file, related.site))["role"] = to_string(related.role);
    }
    list.push_back(std::move(record));
  }
  return list;
}

CheckJson launch_json(const CheckedFile& file, const CheckedLaunch& launch) {
  const checker::Report& report = launch.report;
  CheckJson record{{"kernel", report.kernel},
                   {"options", launch.options},
                   {"verdict", to_string(report.verdict)},
                   {"caveats", CheckJson::array()},
                   {"schedules", report.statistics.schedules},
                   {"steps", report.statistics.steps},
                   {"blocks_left_out", report.statistics.blocks_left_out},
                   {"touched_bytes", report.statistics.touched_bytes},
                   {"shadow_bytes", report.statistics.shadow_bytes}};
  if (report.multiprocessors != 0) record["multiprocessors"] = report.multiprocessors;
  for (const checker::Caveat& caveat : report.caveats) {
    record["caveats"].push_back(caveat.message);
    if (caveat.topic != checker::Caveat::Topic::NeverExecuted) continue;
    for (const checker::Site& site : caveat.sites) record["never_ran"].push_back(site_json(file, site));
  }
  return record;
}

}  // namespace

nlohmann::ordered_json check_record(const CheckedFile& file) {
  CheckJson record{{"file", file.file},
                   {"verdict", to_string(file.verdict())},
                   {"hazards", findings_json(file, file.hazards)},
                   {"notes", findings_json(file, file.notes)},
                   {"reasons", CheckJson::array()},
                   {"launches", CheckJson::array()}};
  for (const CheckedLaunch& launch : file.launches) {
    for (const checker::Doubt& doubt : launch.report.doubts) record["reasons"].push_back(doubt.message);
    record["launches"].push_back(launch_json(file, launch));
  }
  if (file.failure) record["reasons"].push_back(file.failure->message);
  for (const SourcePosition& comment : file.unused_suppressions)
    record["unused_suppressions"].push_back(position_json(comment));
  if (!file.coverage) return record;
  record["coverage"] = CheckJson::array();
  for (const CoveredSite& covered : *file.coverage) {
    CheckJson& entry = record["coverage"].emplace_back(site_json(file, covered.site));
    entry["need"] = to_string(covered.need);
    if (!covered.because.empty()) entry["because"] = covered.because;
  }
  return record;
}

}  // namespace fenceline::results
