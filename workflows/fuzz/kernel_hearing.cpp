#include "workflows/fuzz/kernel_hearing.h"

#include <fmt/core.h>

#include "runner/isolation.h"
#include "runner/kernels/error_counting.h"
#include "support/digest.h"
#include "support/text.h"
#include "support/unsupported.h"
#include "workflows/fix/fix_kernel.h"

namespace fenceline::workflows::fuzz {
namespace {

using checker::Verdict;

constexpr int kQuickKernelSchedules = 2;
// Of so many kernels, one is checked as a user would check it, and one that is faulty is repaired.
constexpr std::uint64_t kOddsOfUsualCheck = 8;
constexpr std::uint64_t kOddsOfRepair = 64;
constexpr double kSecondsToRepair = 2;
constexpr std::uint64_t kThoroughSimulatedRuns = 32;
constexpr double kQuickKernelSeconds = 0.01;
constexpr double kThoroughKernelSeconds = 0.2;

SelfCheck checked(const KernelSource& source, Effort effort) {
  SelfCheck check = self_checks_in(source, {}).front();
  compile_and_check(check,
                    {.schedules = effort == Effort::Quick ? std::optional(kQuickKernelSchedules) : std::nullopt});
  return check;
}

std::optional<std::string> repaired(const SelfCheck& check) {
  KernelRepair repair = fix_kernel(check.source, {check.launch}, {}, kSecondsToRepair);
  return repair.verdict == Verdict::Clean ? std::optional(std::move(repair.text)) : std::nullopt;
}

class KernelCourt {
 public:
  KernelCourt(const kernels::Kernel& kernel, const KernelJudges& judges, Effort effort)
      : kernel_(kernel), judges_(judges), effort_(effort), lot_(Random(digest_of({kernel.name})).next()) {}

  Hearing hear() && {
    hearing_.is_correct = kernel_.fault.empty();
    const SelfCheck check = consult_checker();
    note_features(check.report);
    if (hearing_.disagreement || check.report.verdict == Verdict::Inconclusive) return std::move(hearing_);
    if (hearing_.is_correct) {
      expect_right_data(check, "construction", "shows-wrong-data");
    } else {
      see_fault_on_hardware(check);
      if (is_drawn(kOddsOfRepair) && judges_.repair) consult_repair(check);
    }
    return std::move(hearing_);
  }

 private:
  bool is_drawn(std::uint64_t odds) const { return effort_ == Effort::Thorough || lot_ % odds == 0; }

  SelfCheck consult_checker() {
    const KernelSource source = generated_source(kernel_, kernels::Language::Ptx);
    SelfCheck check = judges_.checker(source, is_drawn(kOddsOfUsualCheck) ? Effort::Thorough : Effort::Quick);
    if (!hearing_.is_correct && check.report.verdict != Verdict::Hazard && !is_drawn(kOddsOfUsualCheck))
      check = judges_.checker(source, Effort::Thorough);
    const checker::Report& report = check.report;
    hearing_.tallies.emplace_back(report.verdict == Verdict::Inconclusive ? "unchecked: the checker was inconclusive"
                                                                          : "construction-checker");
    if (hearing_.is_correct && report.verdict == Verdict::Hazard) {
      const checker::Finding& hazard = report.hazards.front();
      hearing_.disagreement = {fmt::format("checker-invents-{}", to_string(hazard.kind)), hazard.message};
    } else if (!hearing_.is_correct && report.verdict == Verdict::Clean) {
      hearing_.disagreement = {"checker-misses-" + kernel_.fault, "it is faulty by construction, and is called clean"};
    }
    return check;
  }

  // Nothing if the device cannot run it.
  std::optional<bool> shows_wrong_data(const SelfCheck& check, runner::Device& device) const try {
    const bool is_quick = effort_ == Effort::Quick;
    runner::Budget budget{.seconds = is_quick ? kQuickKernelSeconds : kThoroughKernelSeconds, .seed = lot_};
    if (device.info().simulated()) budget.instances = is_quick ? 1 : kThoroughSimulatedRuns;
    return measure_self_check(check, device, budget).histogram.contains(runner::kWrongData);
  } catch (const Unsupported&) {
    return std::nullopt;
  }

  void expect_right_data(const SelfCheck& check, std::string_view witness, std::string_view failure) {
    for (const auto& [name, device] : {std::pair{"simulator", judges_.simulator}, {"hardware", judges_.hardware}}) {
      const std::optional<bool> is_wrong = device ? shows_wrong_data(check, *device) : std::nullopt;
      if (is_wrong) hearing_.tallies.push_back(fmt::format("{}-{}", witness, name));
      if (!is_wrong.value_or(false)) continue;
      hearing_.disagreement = {fmt::format("{}-{}", name, failure),
                               "the checker calls it clean, and it counted errors"};
      return;
    }
  }

  void see_fault_on_hardware(const SelfCheck& check) {
    if (!judges_.hardware) return;
    const std::optional<bool> is_wrong = shows_wrong_data(check, *judges_.hardware);
    hearing_.tallies.push_back(fmt::format("fault {}: {}", kernel_.fault,
                                           !is_wrong   ? "not run"
                                           : *is_wrong ? "shown on hardware"
                                                       : "hidden on hardware"));
  }

  void consult_repair(const SelfCheck& faulty) {
    std::optional<std::string> text = judges_.repair(faulty);
    runner::heartbeat();
    if (!text) {
      hearing_.tallies.emplace_back("unrepaired: fix found nothing in its time");
      return;
    }
    expect_right_data(judges_.checker({faulty.source.path, std::move(*text)}, Effort::Quick), "repair",
                      "refutes-repair");
  }

  // Each two words of a part, and what each fault was taken for.
  void note_features(const checker::Report& report) {
    for (const checker::Finding& hazard : report.hazards)
      hearing_.features.insert(fmt::format("{} {} {}", kernel_.fault, to_string(hazard.kind), hazard.first.what));
    for (const std::string_view part : split(kernel_.name, '+')) {
      const std::vector<std::string_view> words = split(part, '.');
      for (std::size_t last = 1; last < words.size(); ++last)
        hearing_.features.insert(fmt::format("{} {} {}", words[0], words[last - 1], words[last]));
    }
  }

  const kernels::Kernel& kernel_;
  const KernelJudges& judges_;
  Effort effort_;
  std::uint64_t lot_;
  Hearing hearing_;
};

}  // namespace

KernelJudges software_kernel_judges() { return {checked, repaired, runner::open_device({runner::Backend::Sim})}; }

Hearing hear(const kernels::Kernel& kernel, const KernelJudges& judges, Effort effort) {
  runner::heartbeat();
  return KernelCourt(kernel, judges, effort).hear();
}

}  // namespace fenceline::workflows::fuzz
