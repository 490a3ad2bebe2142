#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "results/check/formats.h"
#include "results/check/source_lines.h"
#include "support/text.h"

namespace fenceline::results {
namespace {

constexpr std::size_t kMostExcerptLetters = 140;
constexpr std::size_t kMostInlinedFrames = 4;

class DiagnosticWriter {
 public:
  explicit DiagnosticWriter(const CheckedFile& file) : file_(file), sources_(file) {}

  std::string write() && {
    for (const FileFinding& hazard : file_.hazards) {
      if (!hazard.known) write_finding(hazard, "error");
    }
    for (const FileFinding& note : file_.notes) {
      if (!note.known) write_finding(note, "warning");
    }
    for (const SourcePosition& comment : file_.unused_suppressions)
      line("{}: warning: {} [unused-suppression]", to_string(comment), kUnusedSuppression);
    for (const CheckedLaunch& launch : file_.launches) {
      for (const checker::Doubt& doubt : launch.report.doubts) {
        line("{}: inconclusive: {}", doubt.site ? to_string(doubt.site->position()) : file_.file, doubt.message);
      }
    }
    if (!file_.launches.empty()) write_verdict();
    if (file_.coverage) write_coverage(*file_.coverage);
    // What came from the input must not steer the terminal.
    std::ranges::replace_if(
        text_, [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7F; }, ' ');
    return std::move(text_);
  }

 private:
  template <typename... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...) + "\n";
  }

  void write_excerpt(const SourcePosition& position) {
    const std::optional<std::string_view> code = sources_.at(position);
    if (!code) return;
    line("{:>6} | {}{}", position.line, code->substr(0, kMostExcerptLetters),
         code->size() > kMostExcerptLetters ? "..." : "");
  }

  // The source's line leads. A PTX input then shows its own.
  void write_place(const checker::Site& site, const std::string& what) {
    const SourcePosition& in_input = file_.position_of(site);
    line("{}: note: {}", to_string(site.position()), what);
    if (in_input != site.position()) line("       | compiled to {}", to_string(in_input));
    write_excerpt(in_input);
  }

  void write_site(const checker::Site& site, const std::string& what) {
    write_place(site, what);
    std::size_t shown = 0;
    for (auto frame = site.source.rbegin() + static_cast<std::ptrdiff_t>(site.outer_calls); frame != site.source.rend();
         ++frame) {
      if (*frame == site.position()) continue;
      if (++shown > kMostInlinedFrames && frame + 1 != site.source.rend()) continue;
      line("       | inlined from {}", to_string(*frame));
    }
    if (site.outer_calls != 0) line("       | inlined into {}", to_string(site.source.back()));
  }

  void write_coverage(const std::vector<CoveredSite>& coverage) {
    for (const CoveredSite& covered : coverage) {
      line("{}: {}: {}{}{}", to_string(covered.site.position()), to_string(covered.need), covered.site.opcode,
           covered.because.empty()        ? ""
           : covered.need == Need::Needed ? "; without it, "
                                          : "; ",
           covered.because);
    }
    line("{}: {} of {} barriers, waits and fences are needed; {} unneeded, {} never ran, {} unknown", file_.file,
         count_of(coverage, Need::Needed), coverage.size(), count_of(coverage, Need::Unneeded),
         count_of(coverage, Need::NeverRan), count_of(coverage, Need::Unknown));
  }

  void write_finding(const FileFinding& reported, std::string_view severity) {
    const checker::Finding& finding = reported.finding;
    line("{}: {}: {} [{}]", to_string(finding.headline().position()), severity, finding.message,
         to_string(finding.kind));
    write_site(finding.first.site, describe(finding.first));
    if (finding.second) write_site(finding.second->site, describe(*finding.second));
    for (const checker::RelatedSite& related : finding.related) {
      // cp.async.wait_all is its own commit.
      if (related.role == checker::Role::Commit && contains(related.site.opcode, "wait_all")) continue;
      const SourcePosition& place = file_.position_of(related.site);
      const bool is_shown = place == file_.position_of(finding.first.site) ||
                            place == file_.position_of(finding.second.value_or(finding.first).site);
      if (related.role == checker::Role::Repair && is_shown) continue;
      write_place(related.site, fmt::format("the {}", to_string(related.role)));
    }
    if (finding.bytes) {
      line("  memory:  {}{}", describe(*finding.bytes),
           finding.occurrences > 1 ? fmt::format(" (the first of {} conflicts)", finding.occurrences) : "");
    }
    if (!finding.contents.empty()) line("  fill:    {}", finding.contents);
    for (const std::string& consequence : finding.consequences) line("  hence:   {}", consequence);
    if (!finding.missing_edge.empty()) line("  missing: {}", finding.missing_edge);
    if (!finding.repair.empty()) line("  repair:  {} ({})", finding.repair, to_string(finding.repair_trial));
    if (file_.launches.size() > 1) line("  launch:  {}", file_.launches[reported.launch].options);
    line("");
  }

  std::string verdict_words() const {
    if (file_.hazards.empty()) return std::string(to_string(file_.verdict()));
    const std::size_t known = file_.hazards.size() - file_.new_hazards();
    if (known == 0) return counted(file_.hazards.size(), "hazard");
    const std::size_t suppressed = std::ranges::count_if(
        file_.hazards, [](const FileFinding& hazard) { return !hazard.accepted_because.empty(); });
    std::string words = counted(file_.new_hazards(), "new hazard");
    if (suppressed != 0) words += fmt::format(" and {} suppressed", suppressed);
    return known == suppressed ? words : fmt::format("{} and {} in the baseline", words, known - suppressed);
  }

  void write_verdict() {
    const std::string& options = file_.launches[0].options;
    std::string scope = options.empty() ? "" : " for " + options;
    if (file_.launches.size() > 1) scope = " in " + counted(file_.launches.size(), "launch");
    const std::size_t notes = std::ranges::count(file_.notes, false, &FileFinding::known);
    line("{}: {}{}{}", file_.file, file_.failure && file_.hazards.empty() ? "no hazard so far" : verdict_words(), scope,
         notes == 0 ? "" : fmt::format(", with {} (hazards under --strict)", counted(notes, "note")));
    for (const CheckedLaunch& launch : file_.launches) {
      if (file_.launches.size() > 1) line("  {}: {}", to_string(launch.report.verdict), launch.options);
      if (launch.stopped_early) line("  the check stopped at its limit of hazards; there may be more");
      if (launch.report.verdict != checker::Verdict::Clean) continue;
      const char* indentation = file_.launches.size() > 1 ? "    " : "  ";
      for (const checker::Caveat& caveat : launch.report.caveats) line("{}{}", indentation, caveat.message);
    }
  }

  const CheckedFile& file_;
  SourceLines sources_;
  std::string text_;
};

}  // namespace

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string check_text(const CheckedFile& file) { return DiagnosticWriter(file).write(); }

std::string check_summary(const std::vector<CheckedFile>& files) {
  std::map<std::string_view, std::size_t> counts;
  for (const CheckedFile& file : files) {
    const bool unreadable = file.failure && file.failure->is_bad_input;
    const bool only_known = !file.hazards.empty() && file.new_hazards() == 0;
    ++counts[unreadable             ? "refused"
             : only_known           ? "with known hazards only"
             : file.hazards.empty() ? to_string(file.verdict())
                                    : "with hazards"];
  }
  std::string parts;
  for (const auto& [what, count] : counts) parts += fmt::format("{}{} {}", parts.empty() ? "" : ", ", count, what);
  return fmt::format("{}: {}\n", counted(files.size(), "input"), parts);
}

}  // namespace fenceline::results
