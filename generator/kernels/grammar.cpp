#include "generator/kernels/grammar.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "generator/families/chooser.h"
#include "generator/families/names.h"
#include "generator/kernels/faults.h"
#include "generator/kernels/forms.h"
#include "support/error.h"

namespace fenceline::kernels {
namespace {

using generator::Words;

constexpr int kMostParts = 3;
constexpr int kMostStagesOfTwoBuffers = 3;  // so that three parts fit in static shared memory
constexpr int kWarpgroupThreads = 128;
constexpr int kLargestBoxWords = 256;

const std::map<std::string, Transport> kTransports{{"plain", Transport::Plain},       {"groups", Transport::Groups},
                                                   {"mbarrier", Transport::Mbarrier}, {"bulk", Transport::BulkLoad},
                                                   {"tensor", Transport::Tensor},     {"store", Transport::BulkStore}};
const std::map<std::string, Exchange::Kind> kExchanges{
    {"flag", Exchange::Kind::Flag}, {"counter", Exchange::Kind::Counter}, {"ticket", Exchange::Kind::Ticket},
    {"lock", Exchange::Kind::Lock}, {"push", Exchange::Kind::Push},       {"pull", Exchange::Kind::Pull}};
const std::map<std::string, Meeting> kMeetings{
    {"", Meeting::Block},          {"named", Meeting::Named}, {"vote", Meeting::Vote}, {"split", Meeting::Mbarrier},
    {"cluster", Meeting::Cluster}, {"warp", Meeting::Warp},   {"unmet", Meeting::None}};

void add_words(Words& words, bool applies, const Words& more) {
  if (applies) words.insert(words.end(), more.begin(), more.end());
}

// Every choice may be left out, which gives the plainest kernel.
class Grammar {
 public:
  Grammar(std::string_view name, Random* random, const Scope& scope) : chooser_(name, random), scope_(scope) {}

  Kernel kernel() && {
    chooser_.choose("", {"Kernel"});
    choose_launch();
    const int parts = std::stoi(chooser_.lean({"1", "2", "2", "2", "2", "3", "3"}));
    const bool has_fault = scope_.has_faults && !chooser_.lean({"", "fault"}).empty();
    const int faulty = has_fault ? std::stoi(chooser_.lean({"0", "1", "2", "3", "4", "5"})) % parts : -1;
    for (int number = 0; number < kMostParts; ++number) {
      Words unless_drawn = number < parts ? Words() : kinds_of_part();
      if (number > 0) unless_drawn.emplace_back();
      const std::string kind = chooser_.choose("+", number < parts ? kinds_of_part() : Words{""}, unless_drawn);
      if (kind.empty()) break;
      add_part(kTransports.contains(kind) ? Part(stream(kTransports.at(kind))) : Part(exchange(kExchanges.at(kind))),
               number == faulty);
    }
    kernel_.name = chooser_.finish();
    return std::move(kernel_);
  }

 private:
  bool flag(std::string_view separator, const std::string& word, bool is_possible = true) {
    return is_possible && !chooser_.choose(separator, {"", "", word}).empty();
  }
  int sm() const { return scope_.is_portable ? 0 : scope_.sm; }

  void choose_launch() {
    kernel_.block.x = chooser_.choose_number("+", {"", "", "", "", "", "t96", "t128", "t160"}, 64);
    kernel_.blocks = chooser_.choose_number("+", {"", "", "", "g2", "g2", "g3"}, 1);
    kernel_.cluster = flag("+", "clustered", kernel_.blocks == 2 && sm() >= 90) ? 2 : 1;
    kernel_.rounds = chooser_.choose_number("+", {"", "", "r2"}, 1);
    kernel_.keeps_loops = !flag("+", "unrolled");
  }

  Words kinds_of_part() const {
    Words kinds{"plain"};
    add_words(kinds, sm() >= 80, {"groups", "groups", "groups"});
    add_words(kinds, sm() >= 90, {"mbarrier", "bulk", "bulk", "store"});
    add_words(kinds, sm() == kOnlyHopper, {"tensor"});
    add_words(kinds, kernel_.blocks > 1, {"flag", "flag", "counter", "ticket", "lock"});
    add_words(kinds, kernel_.cluster > 1, {"push", "push", "pull", "pull"});
    return kinds;
  }

  void add_part(Part part, bool draws_fault) {
    const Faults faults =
        kernel_.fault.empty() ? std::visit([](const auto& one) { return faults_of(one); }, part) : Faults();
    Words names;
    for (const auto& [name, faulty] : faults)
      add_words(names, sm() != 0 || name != "warp-barrier", {std::string(name)});
    const std::string fault =
        draws_fault && !names.empty() ? chooser_.choose(".", names, {""}) : chooser_.choose(".", {""}, names);
    if (!fault.empty()) {
      part = std::ranges::find(faults, fault, &Faults::value_type::first)->second;
      kernel_.fault = fault;
      kernel_.remarks.push_back(fmt::format("Part {} has the fault {}.", kernel_.parts.size() + 1, fault));
    }
    kernel_.parts.push_back(std::move(part));
  }

  Form form(const Stream& stream) {
    Form form;
    Words names;
    for (const std::string_view name : forms_of(stream.transport, stream.stages, sm())) names.emplace_back(name);
    form.name = chooser_.choose(".", names);
    form.releases_by_lane = flag(".", "by-lane", form.name == "ring" || form.name == "roles");
    const bool is_bulk_load = stream.transport == Transport::BulkLoad || stream.transport == Transport::Tensor;
    const int readers = static_cast<int>(kernel_.block.x) - (form.name == "roles" ? 32 : 0);
    form.multiplies = is_bulk_load && readers == kWarpgroupThreads && sm() == kOnlyHopper &&
                      !chooser_.choose(".", {"", "wgmma"}).empty();
    form.leader_fences = flag(".", "late-fence", is_bulk_load && !form.multiplies);
    return form;
  }

  Meeting meeting(const Stream& stream) {
    if (std::ranges::count(stream.schedule.loop, Step::Meet) == 0) return Meeting::Block;
    const bool needs_only_reach = stream.transport == Transport::Plain || stream.transport == Transport::Groups;
    Words words{"", ""};
    add_words(words, sm() >= 80, {"named", "vote", "split"});
    add_words(words, kernel_.cluster > 1, {"cluster", "cluster"});
    add_words(words, needs_only_reach && sm() >= 80 && stream.reach() <= Reach::OwnWarp, {"warp", "warp"});
    add_words(words, needs_only_reach && stream.reach() == Reach::OwnThread, {"unmet"});
    return kMeetings.at(chooser_.choose(".", words));
  }

  Stream stream(Transport transport) {
    Stream stream{.transport = transport};
    stream.stages = chooser_.choose_number(".", {"", "s2", "s2", "s3", "s4"}, 1);
    stream.tiles = flag(".", "long") ? 2 * stream.stages + 1 : stream.stages + 1;
    const Form chosen = form(stream);
    stream.schedule = schedule_of(transport, chosen);
    stream.multiplies = chosen.multiplies;
    if (stream.stages <= kMostStagesOfTwoBuffers) stream.buffers = chooser_.choose_number(".", {"", "", "", "x2"}, 1);

    if (!stream.multiplies) choose_layout(stream);
    stream.meeting = meeting(stream);
    return stream;
  }

  void choose_layout(Stream& stream) {
    Words mappings{""};
    for (const Mapping mapping : kMappings)
      add_words(mappings, mapping != Mapping::Identity, {std::string(to_string(mapping))});
    const std::string mapping = chooser_.choose(".", mappings);
    if (!mapping.empty())
      stream.mapping = *std::ranges::find(kMappings, mapping, [](Mapping one) { return to_string(one); });
    Words sizes{"", "", ""};
    for (const int words : {2, 4}) {
      add_words(sizes, stream.transport != Transport::Tensor || words * kernel_.block.x <= kLargestBoxWords,
                {fmt::format("b{}", 4 * words)});
    }
    stream.slot_bytes = chooser_.choose_number(".", sizes, 4);
    stream.is_ragged = flag(".", "ragged");
    stream.predicated = flag(".", "predicated", stream.has_copier_threads() && !stream.has_roles());
  }

  Exchange exchange(Exchange::Kind kind) {
    using Side = Exchange::Side;
    Exchange exchange{kind};
    if (kind == Exchange::Kind::Push || kind == Exchange::Kind::Pull) return exchange;
    if (flag(".", "fence-first")) exchange.release = Side::Fenced;
    const std::string acquire = chooser_.choose(".", {"", "fence-after", "reread"});
    if (!acquire.empty()) exchange.acquire = acquire == "reread" ? Side::PollThenAcquire : Side::Fenced;
    return exchange;
  }

  generator::Chooser chooser_;
  Scope scope_;
  Kernel kernel_;
};

bool spells_kernel(const std::string& name) try { return kernel_named(name).name == name; } catch (const InputError&) {
  return false;
}

}  // namespace

Kernel draw_kernel(Random& random, const Scope& scope, std::string_view start) {
  return Grammar(start, &random, scope).kernel();
}

Kernel kernel_named(std::string_view name) { return Grammar(name, nullptr, {}).kernel(); }

std::string mutate_name(const std::string& name, Random& random) {
  for (;;) {
    std::string changed = generator::spliced_name(name, draw_kernel(random).name, random);
    if (changed != name && spells_kernel(changed)) return changed;
  }
}

std::string shrink_name(const std::string& name, const std::function<bool(const std::string&)>& still_shows) {
  return generator::shrink_name(
      name, [&](const std::string& shorter) { return spells_kernel(shorter) && still_shows(shorter); });
}

}  // namespace fenceline::kernels
