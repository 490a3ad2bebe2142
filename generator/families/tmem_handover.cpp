// Two or three operations on one location, of tensor memory (t) or of the shared memory that tcgen05 reads (s). Each
// may be completed and fenced, and handed to the next one's thread. Every write brings a value of its own.
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#include "generator/families/builders.h"

namespace fenceline::generator {
namespace {

class TmemBuilder {
 public:
  explicit TmemBuilder(Chooser& chooser) : chooser_(chooser) {}

  Draft build() && {
    is_shared_ = chooser_.choose("", {"Tmem.t", "Tmem.t", "Tmem.t", "Tmem.s"}) == "Tmem.s";
    draft_.description = "Operations follow each other: the condition says that one takes effect out of turn.";
    declare(is_shared_ ? "shared" : "tmem", is_shared_ ? "s" : "t", 0);
    draft_.threads.emplace_back();
    const Words operations = is_shared_ ? Words{"st", "st", "bulk", "cp.async", "cp", "mma", "mma"}
                                        : Words{"st", "st", "ld", "ld", "cp", "mma", "mma", "mma", "use", "shift"};
    for (step_ = 1; step_ <= kMostSteps; ++step_) {
      const std::string operation = chooser_.choose("+", operations);
      add_operation(operation);
      if (step_ == kMostSteps || !hand_over(operation)) break;
    }
    expect(is_shared_ ? "s" : "t", value_);
    draft_.condition = {fmt::format("({})", fmt::join(surprises_, " \\/ "))};
    return std::move(draft_);
  }

 private:
  static constexpr int kMostSteps = 3;

  DraftThread& thread() { return draft_.threads.back(); }
  void expect(const std::string& variable, int value) {
    surprises_.push_back(fmt::format("{} != {}", variable, value));
  }

  std::string declare(std::string_view space, std::string name, int value) {
    draft_.declarations.push_back(fmt::format("{} {}={}", space, name, value));
    return name;
  }
  std::string fresh(std::string_view space, char letter, int value) {
    return declare(space, fmt::format("{}{}", letter, step_), value);
  }
  int fresh_value() const { return 1 << step_; }

  void add_shared_operation(const std::string& operation) {
    if (operation == "cp" || operation == "mma") {
      const std::string result = fresh("tmem", 'u', 0);
      thread().add({fmt::format("tcgen05.{} {}, s", operation, result)});
      return expect(result, value_);
    }
    value_ = fresh_value();
    if (operation == "st") return thread().add({fmt::format("st.weak s, {}", value_)});
    const std::string source = fresh("global", 'g', value_);
    if (operation == "cp.async") return thread().add({"cp.async s, " + source});
    const std::string mbarrier = fresh("mbarrier", 'b', 1);
    thread().add({fmt::format("mbarrier.arrive.expect_tx {}, 1", mbarrier),
                  fmt::format("cp.async.bulk s, {}, {}", source, mbarrier)});
  }

  void add_operation(const std::string& operation) {
    if (is_shared_) return add_shared_operation(operation);
    if (operation == "ld") {
      const std::string result = thread().new_register();
      thread().add({fmt::format("tcgen05.ld {}, t", result)});
      expect(fmt::format("P{}:{}", draft_.threads.size() - 1, result), value_);
    } else if (operation == "use") {
      const std::string result = fresh("tmem", 'u', 0);
      thread().add({fmt::format("tcgen05.mma {}, t", result)});
      expect(result, value_);
    } else if (operation == "shift") {
      thread().add({"tcgen05.shift t"});
    } else {
      const std::string operand =
          operation == "st" ? std::to_string(fresh_value()) : fresh("shared", 's', fresh_value());
      thread().add({fmt::format("tcgen05.{} t, {}", operation, operand)});
      value_ = fresh_value() + (operation == "mma" ? value_ : 0);
    }
  }

  static bool is_in_pipe(const std::string& operation) {
    return operation == "cp" || operation == "mma" || operation == "use" || operation == "shift";
  }

  void complete(const std::string& operation) {
    if (is_in_pipe(operation)) {
      const std::string mbarrier = fresh("mbarrier", 'c', 1);
      thread().add({"tcgen05.commit " + mbarrier, fmt::format("mbarrier.wait {}, 0", mbarrier)});
    } else if (!is_shared_) {
      thread().add({"tcgen05.wait::" + operation});
    } else if (operation != "st") {
      thread().add({operation == "bulk" ? fmt::format("mbarrier.wait b{}, 0", step_) : "cp.async.wait_all"});
    }
  }

  void signal(const std::string& link) {
    if (link == "same") return;
    Words send;
    Words receive;
    const bool is_relaxed = link.ends_with(".rlx");
    if (link == "bar") {
      send = receive = {fmt::format("bar.cta.sync {}", step_)};
    } else if (link.starts_with("flag")) {
      const std::string flag = fresh("global", 'f', 0);
      send = {fmt::format("st.{}.cta {}, 1", is_relaxed ? "relaxed" : "release", flag)};
      receive = {"LC0:", fmt::format("ld.{}.cta r9, {}", is_relaxed ? "relaxed" : "acquire", flag), "beq r9, 0, LC0"};
    } else {
      const std::string mbarrier = fresh("mbarrier", 'm', 1);
      const char* order = is_relaxed ? ".relaxed.cluster" : "";
      send = {link.starts_with("commit") ? "tcgen05.commit " + mbarrier
                                         : fmt::format("mbarrier.arrive{} {}", order, mbarrier)};
      receive = {fmt::format("mbarrier.wait{} {}, 0", order, mbarrier)};
    }
    thread().add(send);
    draft_.threads.emplace_back().add(receive);
  }

  // Returns false if no operation is to follow.
  bool hand_over(const std::string& operation) {
    const Words links{"same", "same", "bar", "mbar", "mbar.rlx", "flag", "flag.rlx", "commit", "commit", "commit.rlx"};
    Words choices = links;
    if (step_ > 1) choices.insert(choices.end(), links.size(), "");
    const std::string link = chooser_.choose("+", choices);
    if (link.empty()) return false;
    const auto has = [&](const char* word, bool is_usual) {
      return !chooser_.choose("-", is_usual ? Words{"", word, word, word} : Words{"", "", "", word}).empty();
    };
    const bool commits = link.starts_with("commit");
    if (!(is_shared_ && operation == "st") && has("wait", !commits || !is_in_pipe(operation))) complete(operation);
    const std::string fence = is_shared_ ? "proxy" : "before";
    if (has(fence.c_str(), is_shared_ || (link != "same" && !commits)))
      thread().add({is_shared_ ? "fence.proxy.async" : "tcgen05.fence::before_thread_sync"});
    signal(link);
    if (has("after", !is_shared_)) thread().add({"tcgen05.fence::after_thread_sync"});
    return true;
  }

  Chooser& chooser_;
  Draft draft_;
  Words surprises_;
  bool is_shared_ = false;
  int step_ = 0;
  int value_ = 0;  // of the location, if all takes effect in turn
};

}  // namespace

Draft build_tmem_handover(Chooser& chooser) { return TmemBuilder(chooser).build(); }

}  // namespace fenceline::generator
