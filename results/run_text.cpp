#include "results/run_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/hardware/rules.h"
#include "results/store/standing.h"

namespace fenceline::results {
namespace {

using RunJson = nlohmann::ordered_json;

std::string text_at(const RunJson& record, const char* key) { return record.value(key, ""); }
std::uint64_t count_at(const RunJson& record, const char* key) { return record.value(key, std::uint64_t{0}); }

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string share_of(std::uint64_t count, std::uint64_t total) {
  const double percent = 100.0 * count / std::max<std::uint64_t>(total, 1);
  if (count != total && percent >= 99.995) return ">99.99%";
  return percent >= 0.01 ? fmt::format("{:.2f}%", percent) : fmt::format("{:.1e}%", percent);
}

std::string values_text(const RunJson& outcome) {
  std::string text;
  for (const auto& [name, value] : outcome["values"].items()) text += fmt::format("{}={} ", name, value.dump());
  return text.empty() ? "(nothing observed) " : text;
}

std::string histogram_text(const RunJson& record) {
  const std::uint64_t instances = count_at(record, "instances");
  std::size_t width = 0;
  for (const RunJson& outcome : record["outcomes"]) width = std::max(width, values_text(outcome).size());
  std::string text;
  for (const RunJson& outcome : record["outcomes"]) {
    const std::uint64_t count = count_at(outcome, "count");
    const std::string verdict = text_at(outcome, "verdict");
    const std::string rule = text_at(outcome, "unseen_because");
    text += fmt::format("  {} {:<{}} {:>18} {:>9}  {}{}\n", outcome.value("matches", false) ? '*' : ' ',
                        values_text(outcome), width, with_commas(count), count > 0 ? share_of(count, instances) : "",
                        verdict == "forbidden" ? "FORBIDDEN" : verdict, rule.empty() ? "" : ", but hidden: " + rule);
  }
  return text;
}

std::string sighting_text(const RunJson& record) {
  const std::uint64_t sought = count_at(record, "sought");
  const std::uint64_t instances = count_at(record, "instances");
  if (sought > 0) return fmt::format("seen {} times ({})", with_commas(sought), share_of(sought, instances));
  const std::uint64_t in_tuning = count_at(record, "sought_while_tuning");
  return fmt::format(
      "{} in {} instances over {} launches",
      in_tuning > 0 ? fmt::format("seen {} times while tuning, but not", with_commas(in_tuning)) : "never seen",
      with_commas(instances), with_commas(count_at(record, "launches")));
}

std::string remarks_text(const RunJson& record) {
  std::string text;
  const auto remark = [&](const char* key, std::string_view meaning) {
    if (count_at(record, key) > 0) text += fmt::format("  {} {}\n", with_commas(count_at(record, key)), meaning);
  };
  if (const std::string rule = text_at(record, "unseen_because"); !rule.empty())
    text += fmt::format("  it is hidden by the rule {}: {}\n", rule, hardware::meaning_of(rule));
  if (record.contains("may_show_with"))
    text += fmt::format("  another assembler would not hide it: {}\n", text_at(record, "may_show_with"));
  remark("gave_up", "more instances gave up at the bound of a spin, and are not counted above");
  remark("unknown", "instances have outcomes that could not be judged");
  remark("forbidden", "instances had a FORBIDDEN outcome");
  if (record.contains("blame")) text += fmt::format("  {}\n", blame_in(record));
  if (const std::string code = text_at(record, "machine_code"); code == "kept" || code == "changed") {
    text += code == "kept" ? "  the machine code has the test's accesses, order, fences and dependencies\n"
                           : "  the machine code is not the test as it was written\n";
  }
  for (const RunJson& note : record.value("notes", RunJson::array()))
    text += fmt::format("  note: {}\n", note.get<std::string>());
  for (const char* key : {"reproducer", "replay"}) {
    if (record.contains(key)) text += fmt::format("  {}: {}\n", key, text_at(record, key));
  }
  return text;
}

std::string one_test_text(const RunJson& record) {
  const std::string status = text_at(record, "status");
  if (status != "ran")
    return fmt::format("{}: {}: {}\n", text_at(record, "test"), status, text_at(record, status.c_str()));
  const std::uint64_t instances = count_at(record, "instances");
  const double seconds = record["seconds"];
  const bool simulated = record.value("simulated", false);
  const std::string condition = text_at(record, "condition");
  const std::string device =
      text_at(record, "device") + (record.contains("assembler") ? " with " + text_at(record, "assembler") : "");
  return fmt::format("{} {}: {} {}instances in {:.2f} s ({:.2e}/s)\n{}  {}{}: {}, {}\n{}", text_at(record, "test"),
                     simulated ? "SIMULATED, not hardware" : "on " + device, with_commas(instances),
                     simulated ? "simulated " : "", seconds, instances / std::max(seconds, 1e-9),
                     histogram_text(record), condition.starts_with("forall") ? "an exception to " : "", condition,
                     text_at(record, "sought_verdict"), sighting_text(record), remarks_text(record));
}

std::string weakened_text(const RunJson& twins) {
  std::string lines;
  int ran = 0;
  int exposed = 0;
  for (const RunJson& twin : twins) {
    const std::string status = text_at(twin, "status");
    ran += status == "ran" ? 1 : 0;
    exposed += twin.value("exposed", false) ? 1 : 0;
    const std::string rule = text_at(twin, "unseen_because");
    lines += fmt::format("    {}: {}{}\n", text_at(twin, "change"),
                         status == "ran" ? sighting_text(twin) : status + ": " + text_at(twin, status.c_str()),
                         rule.empty() ? "" : ", hidden by the rule " + rule);
    if (count_at(twin, "forbidden") > 0 || twin.contains("blame")) lines += one_test_text(twin);
  }
  return fmt::format("  exposed {} of {} faulty one-step weakenings:\n{}", exposed, ran, lines);
}

}  // namespace

std::string run_text(const nlohmann::ordered_json& record) {
  std::string text = one_test_text(record);
  if (record.contains("weakened")) text += weakened_text(record["weakened"]);
  if (record.contains("twin")) text += "\nIts twin, " + one_test_text(record["twin"]);
  return text;
}

}  // namespace fenceline::results
