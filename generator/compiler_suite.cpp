#include "generator/compiler_suite.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "litmus/library.h"
#include "litmus/parser.h"
#include "support/text.h"

namespace fenceline::generator {
namespace {

// In code, ';' separates instructions, and '$' is the scope.
struct SuitePart {
  std::string name;
  std::string code;
};

// Each sets f to 1, or reads it into r0.
const std::array<SuitePart, 7> kSuiteReleases{{{"st", "st.release.$ f, 1"},
                                               {"fence", "fence.release.$; st.relaxed.$ f, 1"},
                                               {"sc", "fence.sc.$; st.relaxed.$ f, 1"},
                                               {"add", "atom.acq_rel.$.add r0, f, 1"},
                                               {"exch", "atom.release.$.exch r0, f, 1"},
                                               {"cas", "atom.release.$.cas r0, f, 0, 1"},
                                               {"or", "red.release.$.or f, 1"}}};
const std::array<SuitePart, 7> kSuiteAcquires{{{"ld", "ld.acquire.$ r0, f"},
                                               {"fence", "ld.relaxed.$ r0, f; fence.acquire.$"},
                                               {"sc", "ld.relaxed.$ r0, f; fence.sc.$"},
                                               {"add", "atom.acq_rel.$.add r0, f, 2"},
                                               {"exch", "atom.acquire.$.exch r0, f, 2"},
                                               {"cas", "atom.acquire.$.cas r0, f, 1, 2"},
                                               {"max", "atom.acquire.$.max r0, f, 0"}}};

class SuiteBuilder {
 public:
  std::vector<litmus::Test> build() && {
    for (const char* scope : {"gpu", "cta", "cluster", "sys"}) {
      scope_ = scope;
      for (const char* shared : {"", "x", "f", "xf"}) {
        shared_ = shared;
        if (shared_.empty() || scope_ == "cta") add_handovers();
      }
      shared_ = "";
      add_cycles();
    }
    add_copies();
    for (const litmus::Test& test : litmus::built_in_tests()) {
      // The protocols in "sync" add no instruction, and take the models seconds each.
      if (!litmus::has_host_thread(test) && !litmus::uses_tcgen05(test) && litmus::built_in_group(test.name) != "sync")
        tests_.push_back(test);
    }
    return std::move(tests_);
  }

 private:
  // As far apart as the scope allows.
  std::string placement_of(std::size_t thread) const {
    if (scope_ == "cta") return "cta 0,gpu 0";
    if (scope_ == "cluster") return fmt::format("cta {},cluster 0,gpu 0", thread);
    return fmt::format("cta {},gpu {}", thread, scope_ == "sys" ? thread : 0);
  }

  void add(const std::string& name, const std::vector<std::string>& threads, const std::string& condition) {
    std::string text = fmt::format("PTX {}+{}{}{}\n{{ g=1; ", name, scope_, shared_.empty() ? "" : "+shared.", shared_);
    for (const char* location : {"x", "f", "y"})
      text += fmt::format("{}{}=0; ", contains(shared_, location) ? "shared " : "", location);
    text += "}\n";
    std::vector<std::vector<std::string_view>> columns;
    std::size_t rows = 0;
    for (const std::string& thread : threads) rows = std::max(rows, columns.emplace_back(split(thread, ';')).size());
    for (std::size_t row = 0; row <= rows; ++row) {
      for (std::size_t thread = 0; thread < threads.size(); ++thread) {
        if (row == 0) text += fmt::format("P{}@{}", thread, placement_of(thread));
        if (row > 0 && row <= columns[thread].size()) text += columns[thread][row - 1];
        text += thread + 1 < threads.size() ? " | " : " ;\n";
      }
    }
    tests_.push_back(litmus::parse(boost::replace_all_copy(text, "$", scope_) + "exists (" + condition + ")\n"));
  }

  // Every release meets the plainest acquire and its own kind, so one that fails is not hidden behind another.
  void add_handovers() {
    const auto add_pair = [&](const SuitePart& release, const SuitePart& acquire) {
      const std::string forms = release.name + "+" + acquire.name;
      const auto guarded = [&](const char* access) {
        return fmt::format("{}; bne r0, 1, LC0; {}; LC0:", acquire.code, access);
      };
      add("Publish+" + forms, {"st.weak x, 1; " + release.code, guarded("ld.weak r1, x")}, "P1:r0 == 1 /\\ P1:r1 == 0");
      if (release.name != acquire.name && (release.name != "st" || acquire.name != "ld")) return;
      add("Reuse+" + forms, {"ld.weak r1, x; " + release.code, guarded("st.weak x, 1")}, "P0:r1 == 1 /\\ P1:r0 == 1");
    };
    for (std::size_t index = 0; index < kSuiteReleases.size(); ++index) {
      add_pair(kSuiteReleases[index], kSuiteAcquires[index]);
      if (index > 0) add_pair(kSuiteReleases[index], kSuiteAcquires[0]);
      if (index > 0) add_pair(kSuiteReleases[0], kSuiteAcquires[index]);
    }
    // A wait for the load may let a compiler believe that the release has nothing left to wait for.
    add("Publish+after-load",
        {"st.weak x, 1; ld.weak r2, g; st.release.$ f, r2", "LC0:; ld.acquire.$ r0, f; beq r0, 0, LC0; ld.weak r1, x"},
        "P1:r1 == 0");
    add("Relay",
        {"st.weak x, 1; st.release.$ f, 1", "LC0:; ld.acquire.$ r0, f; beq r0, 0, LC0; st.release.$ y, 1",
         "LC0:; ld.acquire.$ r0, y; beq r0, 0, LC0; ld.weak r1, x"},
        "P2:r1 == 0");
    if (scope_ == "gpu") add_block_relay();
    if (scope_ != "cta" || contains(shared_, "f")) return;
    add("Publish+barrier", {"st.weak x, 1; bar.cta.sync 0", "bar.cta.sync 0; ld.weak r1, x"}, "P1:r1 == 0");
    add("Reuse+barrier", {"ld.weak r1, x; bar.cta.sync 0", "bar.cta.sync 0; st.weak x, 1"}, "P0:r1 == 1");
  }

  // The releasing thread has no access of its own to wait for, as in a grid barrier.
  void add_block_relay() {
    add("Relay+barrier",
        {"st.weak x, 1; bar.cta.sync 0", "bar.cta.sync 0; st.release.$ f, 1",
         "ld.acquire.$ r0, f; bne r0, 1, LC0; ld.weak r1, x; LC0:"},
        "P2:r0 == 1 /\\ P2:r1 == 0");
    tests_.back().threads[1].placement.cta = 0;
  }

  // What only seq_cst forbids, and what atomicity and coherence do.
  void add_cycles() {
    add("Dekker",
        {"st.relaxed.$ x, 1; fence.sc.$; ld.relaxed.$ r0, y", "st.relaxed.$ y, 1; fence.sc.$; ld.relaxed.$ r0, x"},
        "P0:r0 == 0 /\\ P1:r0 == 0");
    add("Dekker+no-fence", {"st.relaxed.$ x, 1; ld.relaxed.$ r0, y", "st.relaxed.$ y, 1; ld.relaxed.$ r0, x"},
        "P0:r0 == 0 /\\ P1:r0 == 0");
    add("Dekker+exch",
        {"atom.relaxed.$.exch r1, x, 1; ld.relaxed.$ r0, y", "atom.relaxed.$.exch r1, y, 1; ld.relaxed.$ r0, x"},
        "P0:r0 == 0 /\\ P1:r0 == 0");
    add("Count", {"red.relaxed.$.add x, 3", "atom.relaxed.$.sub r0, x, 1"}, "x != 2");
    add("Reread", {"st.relaxed.$ x, 1", "ld.relaxed.$ r0, x; ld.relaxed.$ r1, x"}, "P1:r0 == 1 /\\ P1:r1 == 0");
  }

  // Those with no wait are racy in CUDA, and correct for a load to LDS.
  void add_copies() {
    shared_ = "x";
    scope_ = "cta";
    for (const SuitePart& wait :
         {SuitePart{"", ""}, SuitePart{"+wait", "cp.async.commit_group; cp.async.wait_group 0; "}}) {
      const std::string copy = "cp.async x, g; " + wait.code;
      add("Copy" + wait.name + "+barrier", {copy + "bar.cta.sync 0", "bar.cta.sync 0; ld.weak r1, x"}, "P1:r1 == 0");
      for (const SuitePart& release : kSuiteReleases) {
        add("Copy" + wait.name + "+" + release.name,
            {copy + release.code, "ld.acquire.$ r0, f; bne r0, 1, LC0; ld.weak r1, x; LC0:"},
            "P1:r0 == 1 /\\ P1:r1 == 0");
      }
    }
  }

  std::vector<litmus::Test> tests_;
  std::string scope_;
  std::string shared_;
};

}  // namespace

const std::vector<litmus::Test>& compiler_suite() {
  static const std::vector<litmus::Test> tests = SuiteBuilder().build();
  return tests;
}

}  // namespace fenceline::generator
