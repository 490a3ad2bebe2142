// The first thread accesses x and the last one accesses it again. The first writer writes 1 and the second 2.
#include <fmt/core.h>

#include <algorithm>

#include "generator/families/builders.h"

namespace fenceline::generator {
namespace {

enum class Tracking { Nothing, CopyGroup, BulkGroup, WgmmaGroup, Mbarrier };

class HandoverBuilder {
 public:
  HandoverBuilder(Chooser& chooser, Repertoire repertoire)
      : chooser_(chooser), hopper_(repertoire == Repertoire::Hopper) {}

  Draft build() && {
    const std::string shape = chooser_.choose("", handover_shapes());
    shared_ = shape.ends_with("shared");
    const bool first_writes = shape[2] == 'W';
    const bool second_writes = shape[0] == 'W';
    draft_.threads.emplace_back();

    const Access first = add_access(first_writes, 1);
    const bool receiver_waits = add_completion(first);
    if (receiver_waits) add_receiving_wait(first);
    add_proxy_fence();
    for (int hop = receiver_waits ? 1 : 0; hop < 2 && add_link(hop == 0);) ++hop;
    if (draft_.threads.size() > 1 && !chooser_.choose("-", {"", "", "", "", "", "", "", "wait_all"}).empty()) {
      current().add({"cp.async.wait_all"});
    }
    const Access second = add_access(second_writes, 2);
    current().add(completion_of(second));

    if (!first_writes) draft_.condition.push_back(first.result + " != 0");
    if (!second_writes) draft_.condition.push_back(second.result + " != 1");
    if (first_writes && second_writes) draft_.condition.emplace_back(second.reduces ? "x != 3" : "x != 2");
    declare();
    draft_.description =
        "Two accesses to x, and what stands between them: the condition says that they are out of order.";
    return std::move(draft_);
  }

 private:
  struct Access {
    Tracking tracking = Tracking::Nothing;
    std::string mbarrier;
    std::string result;  // what holds the value read
    bool reduces = false;
    bool multicast = false;
  };
  struct SharedName {
    std::string declaration;
    std::optional<std::size_t> owner;  // a thread; without one, it lives beside x
  };

  DraftThread& current() { return draft_.threads.back(); }
  std::size_t current_index() const { return draft_.threads.size() - 1; }

  Words with_hopper(Words words, const Words& more) const {
    if (hopper_) words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::string choose(std::string_view separator, const Words& words, const Words& hopper_words) {
    return chooser_.choose(separator, with_hopper(words, hopper_words), hopper_words);
  }

  Access add_access(bool writes, int turn) {
    Words plain{writes ? "st" : "ld"};
    if (writes == shared_) plain.insert(plain.end(), hopper_ ? 1 : 3, "cp.async");
    if (writes) plain.emplace_back("atom");
    Words engines{"bulk", "bulk", "tensor"};
    if (writes != shared_) engines.emplace_back("reduce");
    if (shared_ && !writes) engines.insert(engines.end(), 2, "wgmma");
    if (shared_ && writes && turn == 1) engines.emplace_back("multicast");
    const std::string agent = choose("+", plain, engines);
    if (agent == "st") current().add({fmt::format("st.weak x, {}", turn)});
    if (agent == "atom")
      current().add({fmt::format("atom.relaxed.gpu.exch {}, x, {}", current().new_register(), turn)});
    if (agent == "st" || agent == "atom") return {};
    if (shared_ && agent != "ld") home_ = current_index();
    if (agent != "ld" && agent != "wgmma") return add_copy(agent, writes, turn);
    const std::string result = current().new_register();
    current().add({fmt::format("{} {}, x", agent == "ld" ? "ld.weak" : "wgmma", result)});
    return {.tracking = agent == "ld" ? Tracking::Nothing : Tracking::WgmmaGroup,
            .result = fmt::format("P{}:{}", current_index(), result)};
  }

  // The copy's other side is a location of its own: a constant, or a slot that keeps what was read.
  Access add_copy(const std::string& agent, bool writes, int turn) {
    Access access{.result = fmt::format("{}{}", shared_ ? 'g' : 's', turn), .reduces = agent == "reduce"};
    const std::string declaration = fmt::format("{}={}", access.result, writes ? turn : access.reduces ? 0 : 9);
    if (shared_) {
      draft_.declarations.push_back(declaration);
    } else {
      shared_names_.push_back({"shared " + declaration, current_index()});
    }
    const std::string operands = writes ? "x, " + access.result : access.result + ", x";
    const std::string bulk = access.reduces      ? "cp.reduce.async.bulk.add"
                             : agent == "tensor" ? "cp.async.bulk.tensor"
                                                 : "cp.async.bulk";
    if (agent == "cp.async" || writes != shared_) {
      access.tracking = agent == "cp.async" ? Tracking::CopyGroup : Tracking::BulkGroup;
      current().add({(agent == "cp.async" ? agent : bulk) + " " + operands});
      return access;
    }
    access.tracking = Tracking::Mbarrier;
    access.multicast = agent == "multicast";
    access.mbarrier = fmt::format("m{}", turn);
    shared_names_.push_back(
        {"mbarrier " + access.mbarrier + "=1", shared_ ? std::nullopt : std::optional(current_index())});
    const std::string expected = turn == 1 ? chooser_.choose(".", {"", "", "", "", "", "", "expect0", "expect2"}) : "";
    current().add(
        {fmt::format("mbarrier.arrive.expect_tx {}, {}", access.mbarrier, expected.empty() ? '1' : expected.back())});
    if (access.multicast) {
      shared_names_.insert(shared_names_.end(), {{"shared own=0", 0}, {"mbarrier m0=1", 0}});
      current().add({"mbarrier.arrive.expect_tx m0, 1", "cp.async.bulk.multicast own, g1, m0, x, m1"});
      current().tail.emplace_back("mbarrier.wait m0, 0");
    } else {
      current().add({fmt::format("{} {}, {}", bulk, operands, access.mbarrier)});
    }
    return access;
  }

  static std::string group_of(Tracking tracking) {
    return tracking == Tracking::CopyGroup ? "cp.async" : tracking == Tracking::BulkGroup ? "cp.async.bulk" : "wgmma";
  }

  static Words completion_of(const Access& access) {
    if (access.tracking == Tracking::Nothing) return {};
    if (access.tracking == Tracking::Mbarrier) return {"mbarrier.wait " + access.mbarrier + ", 0"};
    return {group_of(access.tracking) + ".commit_group", group_of(access.tracking) + ".wait_group 0"};
  }

  // Returns true if the next thread, not this one, is to wait for the copy.
  bool add_completion(const Access& access) {
    if (access.tracking == Tracking::Nothing) return false;
    const std::string group = group_of(access.tracking);
    Words ways{"", "late", "wait", "wait", "wait"};
    Words handed;
    if (access.tracking == Tracking::Mbarrier) {
      ways.emplace_back("parity1");
      handed = {"tx", "tx", "tx"};
    } else {
      ways.insert(ways.end(), {"uncommitted", "wait1", "older"});
    }
    if (access.tracking == Tracking::CopyGroup) {
      ways.insert(ways.end(), 2, "wait_all");
      handed = {"tx", "tx"};
    }
    if (access.tracking == Tracking::BulkGroup) ways.insert(ways.end(), 2, "wait.read");
    const std::string way = access.multicast ? chooser_.choose("-", {"tx"}) : choose("-", ways, handed);
    const Words full = completion_of(access);
    if (way == "wait") current().add(full);
    if (way == "late") current().tail.assign(full.rbegin(), full.rend());
    if (way == "parity1") current().add({"mbarrier.wait " + access.mbarrier + ", 1"});
    if (way == "uncommitted") current().add({full.back()});
    if (way == "wait1") current().add({full.front(), group + ".wait_group 1"});
    if (way == "older") current().add({full.front(), full.front(), group + ".wait_group 1"});
    if (way == "wait_all") current().add({"cp.async.wait_all"});
    if (way == "wait.read") current().add({full.front(), group + ".wait_group.read 0"});
    return way == "tx";
  }

  void add_receiving_wait(const Access& access) {
    if (access.tracking == Tracking::CopyGroup) {
      shared_names_.push_back({"mbarrier m1=1", 0});
      current().add({"cp.async.mbarrier.arrive.noinc m1"});
    }
    const bool remote = access.tracking == Tracking::Mbarrier && shared_;
    add_thread(chooser_.choose("-", access.multicast ? Words{"peer"} : remote ? Words{"", "", "peer"} : Words{""}));
    if (remote) home_ = current_index();
    current().add({"mbarrier.wait m1, 0"});
  }

  void add_proxy_fence() {
    if (!choose("-", {""}, {"proxy"}).empty()) current().add({"fence.proxy.async"});
  }

  // `where` is another lane of the warp, a peer block of the cluster, a far block, or else another warp.
  void add_thread(const std::string& where) {
    litmus::Placement& last = current().placement;
    const int fresh = static_cast<int>(draft_.threads.size());
    if (where == "lane" && last.warp == litmus::kNone) last.warp = fresh;
    litmus::Placement next = last;
    if (where != "lane") next.warp = litmus::kNone;
    if (where == "peer" || where == "far") next.cta = fresh;
    if (where == "far") next.cluster = litmus::kNone;
    if (where == "peer" && last.cluster == litmus::kNone) {
      next.cluster = last.cta;
      for (DraftThread& thread : draft_.threads) {
        if (thread.placement.cta == next.cluster) thread.placement.cluster = next.cluster;
      }
    }
    draft_.threads.push_back({.placement = next});
  }

  // Returns true if another link may follow.
  bool add_link(bool is_first) {
    Words links{"barrier", "barrier", "arrive", "warp-sync", "flag", "flag", "flag"};
    links.resize(links.size() + (is_first ? 1 : 20));
    // A third thread that stayed away from the cluster barrier would hold it up.
    const std::string link = choose(
        "+", links, is_first ? Words{"mbarrier", "mbarrier", "mbarrier", "cluster", "cluster"} : Words{"mbarrier"});
    if (link.empty()) return false;
    if (link == "flag") {
      add_flag();
    } else if (link == "mbarrier") {
      add_mbarrier();
    } else if (link == "cluster") {
      const bool relaxed = !chooser_.choose(".", {"", "", "rlx"}).empty();
      current().add({relaxed ? "barrier.cluster.arrive.relaxed" : "barrier.cluster.arrive", "barrier.cluster.wait"});
      add_thread(chooser_.choose("-", {"", "peer", "peer"}));
      current().add({"barrier.cluster.arrive", "barrier.cluster.wait"});
    } else {
      const std::string sync = link == "warp-sync" ? "bar.warp.sync" : fmt::format("bar.cta.sync {}", current_index());
      current().add({link == "arrive" ? fmt::format("bar.cta.arrive {}", current_index()) : sync});
      add_thread(link == "warp-sync" ? "lane" : chooser_.choose("-", {"", "", "", "lane"}));
      current().add({sync});
    }
    if (!choose("-", {"", "", ""}, {"proxy"}).empty()) current().add({"fence.proxy.async"});
    return link != "cluster" && link != "warp-sync";
  }

  void add_mbarrier() {
    const std::string name = fmt::format("b{}", current_index());
    const auto qualifiers = [&](const std::string& ordered, std::string_view separator) {
      const bool relaxed = chooser_.choose(separator, {ordered.substr(0, 3), ordered.substr(0, 3), ordered.substr(0, 3),
                                                       "rlx"}) == "rlx";
      return (relaxed ? "relaxed" : ordered) + (chooser_.choose(".", {"", "cluster"}).empty() ? ".cta" : ".cluster");
    };
    current().add({fmt::format("mbarrier.arrive.{} {}", qualifiers("release", "-"), name)});
    const std::string wait = qualifiers("acquire", "-");
    add_thread(chooser_.choose("-", {"", "peer"}));
    current().add({fmt::format("mbarrier.wait.{} {}, 0", wait, name)});
    shared_names_.push_back({"mbarrier " + name + "=1", current_index()});
  }

  void add_flag() {
    const std::string flag = fmt::format("f{}", current_index());
    std::string scope = choose(".", {"", "", "cta", "sys"}, {"cluster"});
    if (scope.empty()) scope = "gpu";
    const std::string fence = "fence.acq_rel." + scope;
    const std::string sender = chooser_.choose("-", {"rel", "rel", "fence", "rlx", "red.rel"});
    if (sender == "fence") current().add({fence});
    current().add(
        {fmt::format(sender == "red.rel" ? fmt::runtime("red.{}.{}.add {}, 1") : fmt::runtime("st.{}.{} {}, 1"),
                     sender.ends_with("rel") ? "release" : "relaxed", scope, flag)});
    const std::string receiver = chooser_.choose("-", {"acq", "acq", "fence", "rlx", "atom.acq"});
    const bool spins = receiver != "atom.acq" && !chooser_.choose("-", {"", "", "spin"}).empty();
    add_thread(choose("-", shared_ ? Words{"", "", "lane"} : Words{"", "lane", "far", "far"}, {"peer"}));
    const std::string seen = current().new_register();
    (spins ? current().cells : current().tail).emplace_back("LC0:");
    current().add({receiver == "atom.acq"
                       ? fmt::format("atom.acquire.{}.add {}, {}, 0", scope, seen, flag)
                       : fmt::format("ld.{}.{} {}, {}", receiver == "acq" ? "acquire" : "relaxed", scope, seen, flag),
                   fmt::format("beq {}, 0, LC0", seen)});
    if (receiver == "fence") current().add({fence});
    if (!spins) draft_.condition.push_back(fmt::format("P{}:{} == 1", current_index(), seen));
  }

  void declare() {
    if (shared_) shared_names_.insert(shared_names_.begin(), {"shared x=0", {}});
    if (!shared_) draft_.declarations.emplace_back("x=0");
    for (const SharedName& name : shared_names_) {
      const int block = draft_.threads[name.owner.value_or(home_)].placement.cta;
      draft_.declarations.push_back(fmt::format("{} @cta {}", name.declaration, block));
    }
  }

  Chooser& chooser_;
  bool hopper_;
  bool shared_ = false;
  std::size_t home_ = 0;  // the thread whose block holds a shared x
  std::vector<SharedName> shared_names_;
  Draft draft_;
};

}  // namespace

Words handover_shapes() { return {"RAW.shared", "WAR.shared", "WAW.shared", "RAW.global", "WAR.global", "WAW.global"}; }

Draft build_handover(Chooser& chooser, Repertoire repertoire) { return HandoverBuilder(chooser, repertoire).build(); }

}  // namespace fenceline::generator
