#include "tests/analysis/checker/twins.h"

#include <fmt/core.h>

#include "analysis/ptx/reader.h"
#include "support/text.h"

namespace fenceline::checker {
namespace {

constexpr std::string_view kTwinPreamble = R"(.version 8.6
.target sm_90a
.address_size 64
.shared .align 1024 .b8 tile[16384];
.shared .align 8 .b64 bars[4];
.visible .entry k(.param .u64 in, .param .u64 out, .param .u64 flag) {
.reg .b32 %t, %b, %own, %mirror, %next, %tile, %bar, %r<8>;
.reg .b64 %in, %out, %flag, %in0, %out0, %d<4>;
.reg .f32 %f<4>;
.reg .pred %first, %b0, %p<4>;
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; setp.eq.u32 %first, %t, 0; setp.eq.u32 %b0, %b, 0;
mov.u32 %tile, tile; mov.u32 %bar, bars; mad.lo.u32 %own, %t, 4, %tile; xor.b32 %next, %own, 4;
mov.u32 %r0, %ntid.x; sub.u32 %r0, %r0, %t; mad.lo.u32 %mirror, %r0, 4, %tile; sub.u32 %mirror, %mirror, 4;
ld.param.u64 %in0, [in]; ld.param.u64 %out0, [out]; ld.param.u64 %flag, [flag];
mad.wide.u32 %in, %t, 4, %in0; mad.wide.u32 %out, %t, 4, %out0; mov.u32 %r0, 0;
)";

std::string with_wait_spelled(std::string_view line) {
  if (!line.starts_with("WAIT(")) return std::string(line);
  const std::vector<std::string_view> operands = split(line.substr(5, line.size() - 6), ',');
  return fmt::format(
      "{{ .reg .pred done; AGAIN: mbarrier.try_wait.parity{}.shared.b64 done, [{}], {}; @!done bra AGAIN; }}",
      operands.size() > 2 ? trim(operands[2]) : "", operands[0], operands[1]);
}

}  // namespace

std::string kernel_text(std::string_view body, bool repaired) {
  std::string text(kTwinPreamble);
  for (const std::string_view raw : split(body, '\n')) {
    std::string_view line = trim(raw);
    if (line.empty() || line.starts_with(repaired ? '-' : '+')) continue;
    if (line.starts_with(repaired ? '+' : '-')) line = trim(line.substr(1));
    text += with_wait_spelled(line) + "\n";
  }
  return text + "END: ret;\n}\n";
}

interpreter::Launch launch_of(std::uint32_t threads, std::uint32_t blocks, std::uint32_t cluster) {
  return {.grid = {blocks}, .block = Extent{threads}, .cluster = Extent{cluster}};
}

Report check_body(std::string_view body, const interpreter::Launch& launch, const Options& options, bool repaired) {
  return check(ptx::read_module(kernel_text(body, repaired), "k.ptx"), launch, options);
}

std::string summary_of(const Report& report) {
  std::string text;
  for (const Finding& hazard : report.hazards) text += fmt::format("{}: {}\n", to_string(hazard.kind), hazard.message);
  for (const Finding& note : report.notes) text += fmt::format("note {}: {}\n", to_string(note.kind), note.message);
  for (const Doubt& doubt : report.doubts) text += fmt::format("doubt: {}\n", doubt.message);
  return text;
}

TEST_P(CheckerTwins, FaultIsReportedOnceAndItsRepairIsClean) {
  const Twins& twins = GetParam();
  EXPECT_EQ(summary_of(check_body(twins.body, twins.launch, {.schedules = 8}, true)), "");

  const Report report = check_body(twins.body, twins.launch, {.schedules = 8});
  const std::vector<Finding>& findings = twins.is_note ? report.notes : report.hazards;
  EXPECT_EQ(report.verdict, twins.is_note ? Verdict::Clean : Verdict::Hazard) << summary_of(report);
  ASSERT_EQ(findings.size(), 1U) << summary_of(report);
  EXPECT_EQ(to_string(findings[0].kind), to_string(twins.kind)) << summary_of(report);
  EXPECT_NE(findings[0].repair, "");
  if (!twins.is_note) return;
  EXPECT_EQ(check_body(twins.body, twins.launch, {.strict = true, .schedules = 8}).verdict, Verdict::Hazard);
}

}  // namespace fenceline::checker
