// Two or three operations on one location, of tensor memory (t) or of the shared memory that tcgen05 reads (s). Each
// may be completed and fenced, and handed to the next one's thread. Every write brings a value of its own.
// In a pair (t2, s2) the location is in block 0, and a thread of the peer block reaches it by cp, mma and shift.
#include <fmt/format.h>

#include <algorithm>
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
    const std::string shape =
        chooser_.choose("", {"Tmem.t", "Tmem.t", "Tmem.t", "Tmem.s", "Tmem.t2", "Tmem.t2", "Tmem.s2"});
    is_shared_ = shape.starts_with("Tmem.s");
    is_pair_ = shape.ends_with('2');
    draft_.description = "Operations follow each other: the condition says that one takes effect out of turn.";
    declare_operand(is_shared_ ? "shared" : "tmem", is_shared_ ? "s" : "t", 0);
    add_thread(choose_block());
    for (step_ = 1; step_ <= kMostSteps; ++step_) {
      const std::string operation = chooser_.choose("+", operations());
      add_operation(operation);
      if (step_ == kMostSteps || !hand_over(operation)) break;
    }
    const auto is_beside = [&](const DraftThread& other) { return other.placement.cta == block(); };
    if (is_pair_ && std::ranges::all_of(draft_.threads, is_beside)) add_thread(1 - block());
    expect(is_shared_ ? "s" : "t", value_);
    draft_.condition = {fmt::format("({})", fmt::join(surprises_, " \\/ "))};
    return std::move(draft_);
  }

 private:
  static constexpr int kMostSteps = 3;

  DraftThread& thread() { return draft_.threads.back(); }
  int block() const { return draft_.threads.back().placement.cta; }
  int choose_block() { return is_pair_ && !chooser_.choose("-", {"", "", "peer"}).empty() ? 1 : 0; }
  void add_thread(int cta) {
    draft_.threads.push_back({.placement = {.cta = cta, .cluster = is_pair_ ? 0 : litmus::kNone}});
  }
  void expect(const std::string& variable, int value) {
    surprises_.push_back(fmt::format("{} != {}", variable, value));
  }

  Words operations() const {
    Words words = is_shared_ ? Words{"st", "st", "bulk", "cp.async", "cp", "mma", "mma"}
                             : Words{"st", "st", "ld", "ld", "cp", "cp.4x256b", "mma", "mma", "mma", "use", "shift"};
    if (block() == 1) std::erase_if(words, [](const std::string& word) { return !is_in_pipe(word); });
    return words;
  }

  std::string declare(std::string_view space, std::string name, int value, int cta = 0) {
    draft_.declarations.push_back(fmt::format("{} {}={}{}", space, name, value, cta == 1 ? " @cta 1" : ""));
    return name;
  }
  static std::string in_block(int cta, const std::string& name) { return cta == 1 ? name + "p" : name; }
  // In a pair, with its other half.
  std::string declare_operand(std::string_view space, const std::string& name, int value) {
    if (is_pair_) declare(space, in_block(1, name), value, 1);
    return declare(space, name, value);
  }
  std::string numbered(char letter) const { return fmt::format("{}{}", letter, step_); }
  int fresh_value() const { return 1 << step_; }

  std::string opcode(const std::string& operation) const {
    return fmt::format("tcgen05.{}{}", operation, is_pair_ ? ".cta_group::2" : "");
  }

  void add_to_pipe(const std::string& operation, const Words& operands) {
    Words names;
    for (int half = 0; half < (is_pair_ ? 2 : 1); ++half) {
      for (const std::string& operand : operands) names.push_back(in_block(half ^ block(), operand));
    }
    thread().add({fmt::format("{} {}", opcode(operation), fmt::join(names, ", "))});
  }

  void add_reader(const std::string& operation, const std::string& source) {
    const std::string result = declare_operand("tmem", numbered('u'), 0);
    add_to_pipe(operation, {result, source});
    expect(result, value_);
  }

  void add_shared_operation(const std::string& operation) {
    if (operation == "cp" || operation == "mma") return add_reader(operation, "s");
    value_ = fresh_value();
    if (operation == "st") return thread().add({fmt::format("st.weak s, {}", value_)});
    const std::string source = declare("global", numbered('g'), value_);
    if (operation == "cp.async") return thread().add({"cp.async s, " + source});
    const std::string mbarrier = declare("mbarrier", numbered('b'), 1);
    thread().add({fmt::format("mbarrier.arrive.expect_tx {}, 1", mbarrier),
                  fmt::format("cp.async.bulk s, {}, {}", source, mbarrier)});
  }

  void add_operation(const std::string& operation) {
    if (is_shared_) return add_shared_operation(operation);
    if (operation == "use") return add_reader("mma", "t");
    if (operation == "shift") return add_to_pipe(operation, {"t"});
    if (operation == "ld") {
      const std::string result = thread().new_register();
      thread().add({fmt::format("tcgen05.ld {}, t", result)});
      return expect(fmt::format("P{}:{}", draft_.threads.size() - 1, result), value_);
    }
    value_ = fresh_value() + (operation == "mma" ? value_ : 0);
    if (operation == "st") return thread().add({fmt::format("tcgen05.st t, {}", fresh_value())});
    add_to_pipe(operation, {"t", declare_operand("shared", numbered('s'), fresh_value())});
  }

  static bool is_in_pipe(const std::string& operation) {
    return operation == "cp" || operation == "cp.4x256b" || operation == "mma" || operation == "use" ||
           operation == "shift";
  }

  void complete(const std::string& operation) {
    if (is_in_pipe(operation)) {
      const std::string mbarrier = declare("mbarrier", numbered('c'), 1, block());
      thread().add({fmt::format("{} {}", opcode("commit"), mbarrier), fmt::format("mbarrier.wait {}, 0", mbarrier)});
    } else if (!is_shared_) {
      thread().add({"tcgen05.wait::" + operation});
    } else if (operation != "st") {
      thread().add({operation == "bulk" ? fmt::format("mbarrier.wait b{}, 0", step_) : "cp.async.wait_all"});
    }
  }

  void signal(const std::string& link) {
    if (link == "same") return;
    const int receiver = link == "bar" ? block() : choose_block();
    const bool is_wide = receiver != block() && chooser_.choose("-", {"", "", "", "cta"}).empty();
    const bool is_relaxed = link.ends_with(".rlx");
    Words send;
    Words receive;
    if (link == "bar") {
      send = receive = {fmt::format("bar.cta.sync {}", step_)};
    } else if (link.starts_with("flag")) {
      const std::string flag = declare("global", numbered('f'), 0);
      const char* scope = is_wide ? "cluster" : "cta";
      send = {fmt::format("st.{}.{} {}, 1", is_relaxed ? "relaxed" : "release", scope, flag)};
      receive = {"LC0:", fmt::format("ld.{}.{} r9, {}", is_relaxed ? "relaxed" : "acquire", scope, flag),
                 "beq r9, 0, LC0"};
    } else {
      const std::string mbarrier = declare("mbarrier", numbered('m'), 1, receiver);
      const auto order = [&](const char* strong) {
        return is_relaxed || is_wide ? fmt::format(".{}.cluster", is_relaxed ? "relaxed" : strong) : "";
      };
      if (link == "multicast") {
        send = {fmt::format("{}.multicast {}, {}", opcode("commit"),
                            declare("mbarrier", numbered('n'), 1, 1 - receiver), mbarrier)};
      } else {
        send = {fmt::format(
            "{} {}", link.starts_with("commit") ? opcode("commit") : "mbarrier.arrive" + order("release"), mbarrier)};
      }
      receive = {fmt::format("mbarrier.wait{} {}, 0", order("acquire"), mbarrier)};
    }
    thread().add(send);
    add_thread(receiver);
    thread().add(receive);
  }

  // Returns false if no operation is to follow.
  bool hand_over(const std::string& operation) {
    Words links{"same", "same", "bar", "mbar", "mbar.rlx", "flag", "flag.rlx", "commit", "commit", "commit.rlx"};
    if (is_pair_) links.insert(links.end(), 3, "multicast");
    if (step_ > 1) links.resize(2 * links.size());
    const std::string link = chooser_.choose("+", links);
    if (link.empty()) return false;
    const auto has = [&](const char* word, bool is_usual) {
      return !chooser_.choose("-", is_usual ? Words{"", word, word, word} : Words{"", "", "", word}).empty();
    };
    const bool commits = link.starts_with("commit") || link == "multicast";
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
  bool is_pair_ = false;
  int step_ = 0;
  int value_ = 0;  // of the location, if all takes effect in turn
};

}  // namespace

Draft build_tmem_handover(Chooser& chooser) { return TmemBuilder(chooser).build(); }

}  // namespace fenceline::generator
