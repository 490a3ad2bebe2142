// Two pieces of work touch x, each done by the host itself or queued by it. The first writes 1 and the second 2.
#include <fmt/core.h>

#include <algorithm>

#include "generator/families/builders.h"

namespace fenceline::generator {
namespace {

class HostHandoverBuilder {
 public:
  explicit HostHandoverBuilder(Chooser& chooser) : chooser_(chooser) {}

  Draft build() && {
    const std::string shape = chooser_.choose("", host_shapes());
    memory_ = shape.substr(shape.rfind('.') + 1);
    const bool first_writes = shape[7] == 'W';
    const bool second_writes = shape[5] == 'W';
    declare(memory_ == "global" ? "x=0" : memory_ + " x=0");
    draft_.threads.push_back({.placement = {.host = true}});

    const Work first = add_work(first_writes, 1);
    const std::string edge = add_edge(first);
    if (!chooser_.choose("+", {"", "", "", "", "other-thread"}).empty()) pass_to_another_thread();
    const std::size_t caller = host_;
    const std::size_t before = host().cells.size();
    const Work second = add_work(second_writes, 2);
    if (edge == "event" || edge == "stale-event") {
      const std::string wait = second.stream.empty() ? "event.sync e" : "stream.wait " + second.stream + ", e";
      draft_.threads[caller].cells.insert(draft_.threads[caller].cells.begin() + before, wait);
    }
    host().add({"device.sync"});

    if (!first_writes) draft_.condition.push_back(first.result + " != 0");
    if (!second_writes) draft_.condition.push_back(second.result + " != 1");
    if (first_writes && second_writes) draft_.condition.emplace_back("x == 1");
    draft_.description =
        "Two pieces of work on x, and what stands between them: the condition says that they are out of order.";
    return std::move(draft_);
  }

 private:
  struct Work {
    std::string stream;  // none for the host's own access
    std::string result;  // what holds the value read
  };

  DraftThread& host() { return draft_.threads[host_]; }
  bool on_device() const { return memory_ == "global" || memory_ == "sync_memops"; }

  void declare(const std::string& declaration) {
    if (std::ranges::count(draft_.declarations, declaration) == 0) draft_.declarations.push_back(declaration);
  }

  std::string choose_stream() {
    std::string stream = chooser_.choose(".", {"a", "a", "b", "b", "blocking", "default", "per_thread"});
    if (stream.size() == 1) declare("stream " + stream);
    if (stream == "blocking") declare("blocking stream " + (stream = "c"));
    return stream;
  }

  Work add_work(bool writes, int turn) {
    Words agents{"memcpy", "memcpy.async", "memcpy.async"};
    if (!on_device()) agents.insert(agents.end(), 3, "cpu");
    if (on_device() || memory_ == "mapped") agents.insert(agents.end(), 4, "kernel");
    if (writes && memory_ != "pageable") agents.insert(agents.end(), {"memset", "memset.async"});
    const std::string agent = chooser_.choose("+", agents);
    if (agent == "cpu") return {.result = add_plain_access(host_, writes, turn)};
    Work work{.stream = agent == "memcpy" || agent == "memset" ? "default" : choose_stream()};
    if (agent == "kernel") return add_kernel(work.stream, writes, turn);
    const std::string queue = agent.ends_with("async") ? ", " + work.stream : "";
    if (agent.starts_with("memset")) {
      host().add({fmt::format("{} x, {}{}", agent, turn, queue)});
      return work;
    }
    work.result = fmt::format("y{}", turn);
    const std::string memory = chooser_.choose("-", {"", "", "", "pinned", "pageable"});
    declare(fmt::format("{} {}={}", memory, work.result, writes ? turn : 9));
    host().add({fmt::format("{} {}{}", agent, writes ? "x, " + work.result : work.result + ", x", queue)});
    return work;
  }

  std::string add_plain_access(std::size_t index, bool writes, int turn) {
    DraftThread& thread = draft_.threads[index];
    const std::string result = writes ? "" : thread.new_register();
    thread.add({writes ? fmt::format("st.weak x, {}", turn) : "ld.weak " + result + ", x"});
    return fmt::format("P{}:{}", index, result);
  }

  Work add_kernel(const std::string& stream, bool writes, int turn) {
    const std::size_t index = draft_.threads.size();
    draft_.threads.push_back({.placement = {.cta = turn - 1}});
    Words ways{"", "", "", "handle"};
    if (turn == 2 && first_kernel_) ways.insert(ways.end(), {"dependent", "dependent.wait"});
    const std::string way = chooser_.choose("-", ways);
    if (turn == 1) first_kernel_ = index;
    if (way == "handle") {
      declare("handle H");
      host().add({"handle.bind H, " + stream});
    }
    const bool dependent = way.starts_with("dependent");
    if (dependent) {
      std::vector<std::string>& first = draft_.threads[*first_kernel_].cells;
      first.insert(first.begin(), "griddepcontrol.launch_dependents");
    }
    if (way == "dependent.wait") draft_.threads[index].add({"griddepcontrol.wait"});
    host().add(
        {fmt::format("launch{} P{}, {}", dependent ? ".programmatic" : "", index, way == "handle" ? "H" : stream)});
    return {stream, add_plain_access(index, writes, turn)};
  }

  // An event's wait is added by the caller, once the second stream is known.
  std::string add_edge(const Work& first) {
    if (first.stream.empty()) return "";
    std::string edge = chooser_.choose(
        "+", {"", "", "", "stream-sync", "other-sync", "device-sync", "event", "event", "event-sync", "stale-event"});
    const std::string record = "event.record e, " + first.stream;
    if (edge == "stream-sync") host().add({"stream.sync " + first.stream});
    if (edge == "other-sync") host().add({"stream.sync " + choose_stream()});
    if (edge == "device-sync") host().add({"device.sync"});
    if (edge.starts_with("event")) host().add({record});
    if (edge == "event-sync") host().add({"event.sync e"});
    if (edge == "stale-event") host().cells.insert(host().cells.begin(), record);
    if (edge.find("event") != std::string::npos) declare("event e");
    return edge;
  }

  void pass_to_another_thread() {
    const bool relaxed = !chooser_.choose(".", {"", "", "rlx"}).empty();
    declare("mapped f=0");
    host().add({relaxed ? "st.relaxed.sys f, 1" : "st.release.sys f, 1"});
    host_ = draft_.threads.size();
    draft_.threads.push_back({.placement = {.host = true}});
    const std::string seen = host().new_register();
    host().add({"LC0:", "ld.acquire.sys " + seen + ", f", "beq " + seen + ", 0, LC0"});
  }

  Chooser& chooser_;
  Draft draft_;
  std::string memory_;
  std::size_t host_ = 0;  // the thread that is making the calls
  std::optional<std::size_t> first_kernel_;
};

}  // namespace

Words host_shapes() {
  Words shapes;
  for (const char* const conflict : {"RAW", "WAR", "WAW"}) {
    for (const char* const memory : {"global", "sync_memops", "pinned", "mapped", "pageable"}) {
      shapes.push_back(fmt::format("Host.{}.{}", conflict, memory));
    }
  }
  return shapes;
}

Draft build_host_handover(Chooser& chooser) { return HostHandoverBuilder(chooser).build(); }

}  // namespace fenceline::generator
