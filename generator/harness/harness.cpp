#include "generator/harness/harness.h"

#include <algorithm>
#include <bit>

#include "analysis/lifting/machine_code.h"
#include "generator/harness/proxies.h"
#include "generator/harness/role.h"
#include "generator/harness/seating.h"
#include "generator/harness/shared_memory.h"
#include "generator/harness/stress.h"
#include "generator/harness/tensor_maps.h"

namespace fenceline::harness {
namespace {

constexpr int kMostWarpsInABlock = 16;
constexpr std::size_t kMostSharedBytes = 40 << 10;

// One role as one GPU thread plays it.
struct Player {
  RoleContext context;
  std::string instance;  // within the round
  std::string slot;      // within the block
};

class HarnessWriter {
 public:
  HarnessWriter(const litmus::Test& test, const Layout& layout, const OutcomeCoding& coding, const Variant& variant)
      : test_(test),
        layout_(layout),
        coding_(coding),
        variant_(variant),
        counts_(count_words_of(layout, coding, variant)) {}

  PtxText write() {
    text_.line(fmt::format(".loc 1 {} 1", lifting::kHarnessOrigin));
    write_tensor_maps(text_, layout_, [&](int location) { return base_of(location); });
    if (variant_.rotate) {
      write_rotating();
    } else {
      write_seated_roles(text_, layout_,
                         [&](int thread, const Seating& seating) { write_rounds({player_of(thread, seating)}); });
    }
    return text_;
  }

 private:
  std::string base_of(int location) { return text_.pointer("at_" + test_.locations[location].name); }

  std::string shifted(const std::string& index, int steps, const std::string& step, const std::string& count) {
    if (steps == 0) return index;
    const std::string moved = text_.word("mad.lo.u32", text_.parameter(step), steps, index);
    return text_.word("and.b32", moved, text_.word("sub.u32", count, 1));
  }

  // Roles of different blocks or warps land in different ones: shifts differ, hops are odd and counts powers of two.
  void write_rotating() {
    const std::string tid = text_.word("mov.u32", "%tid.x");
    std::vector<Player> players;
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      const std::string team =
          shifted(text_.word("shr.u32", tid, 5), layout_.seats[thread].warp, "warp_hop", text_.parameter("teams"));
      players.push_back(player_of(thread, {text_.word("mov.u32", "%ctaid.x"), team, text_.word("and.b32", tid, 31)}));
    }
    std::ranges::rotate(players, players.begin() + variant_.first);
    write_rounds(players);
    text_.op("exit");
  }

  Player player_of(int thread, const Seating& seating) {
    const int lanes = layout_.team_instances();
    const std::string teams = text_.parameter("teams");
    const int cluster = layout_.seats[thread].cluster;
    const std::string group =
        shifted(seating.group, std::min(cluster, 1), shift_parameter(cluster), text_.parameter("groups"));
    std::string lane = seating.lane;
    if (thread % 2 == 1 && seating.companion.empty()) {
      lane = text_.word("and.b32", text_.word("mul.lo.u32", lane, text_.parameter("lane_mul")), lanes - 1);
    }
    Player player{.context = {.thread = thread,
                              .batch = variant_.batch,
                              .teams = teams,
                              .zero = text_.parameter("zero"),
                              .spin_limit = text_.parameter("spin_limit"),
                              .companion = seating.companion,
                              .flips = flips_values(layout_, variant_),
                              .lines = Lines::Origins},
                  .slot = text_.word("mad.lo.u32", seating.team, lanes, lane)};
    player.instance = text_.word("mad.lo.u32", text_.word("mul.lo.u32", group, teams), lanes, player.slot);
    player.context.address = [this, thread, slot = player.slot, instance = player.instance](int named, int element) {
      const int location = litmus::physical_location(test_, named);
      if (layout_.storage[location].owner == litmus::kNone) {
        const litmus::Location& declared = test_.locations[location];
        std::string earlier = earlier_instances(element);
        // What is only read needs no fresh slots, and stays in the cache unless it is to be cold.
        if (!layout_.storage[location].written) {
          earlier = text_.word("mul.lo.u32", earlier, text_.parameter("fresh_" + declared.name));
        }
        return write_alias_address(text_, layout_, named, write_global_address(text_, declared, earlier, instance));
      }
      const int earlier_slots = element * most_teams(layout_, variant_) * layout_.team_instances();
      return write_shared_address(text_, test_, layout_, thread, location, text_.word("add.u32", slot, earlier_slots));
    };
    player.context.base = [this](int location) { return base_of(location); };
    return player;
  }

  // The instances of a batch belong to successive rounds.
  std::string earlier_instances(int element) {
    return text_.word("mul.lo.u32", text_.word("add.u32", round_, element), text_.parameter("round_instances"));
  }

  void hold_back(StressWriter& stress_writer, int thread) const {
    stress_writer.delay(thread);
    if (layout_.has_shared) stress_writer.congest(test_, thread);
    if (can_be_jammed(test_, thread)) stress_writer.stress(thread);
    if (starts_bulk_copies(test_.threads[thread])) stress_writer.backlog(thread);
  }

  void write_rounds(const std::vector<Player>& players) {
    StressWriter stress_writer(text_, layout_);
    // Once a copy is left undrained it could land in any later round, so this is never cleared.
    const std::string undrained = text_.flag("mov.pred", 0);
    round_ = text_.word("mov.b32", 0);
    for (std::string& count : counts_) count = text_.word("mov.b32", 0);
    const std::string next_round = text_.new_label("round");
    text_.label(next_round);
    text_.line(".pragma \"nounroll\";");
    if (!variant_.lean && layout_.clusters > 1) stress_writer.rendezvous(round_);
    std::vector<std::string> preloaded;
    const auto preload = [&](const Player& player, bool late) {
      if (variant_.lean) return;
      std::ranges::copy(stress_writer.preload(test_, player.context, late), std::back_inserter(preloaded));
    };
    for (const Player& player : players) preload(player, false);
    write_prologue(text_, test_, layout_, players.front().context);
    if (layout_.can_hammer && !variant_.lean) stress_writer.hammer();
    if (!variant_.lean) stress_writer.stress(litmus::kNone);
    std::vector<RoleResult> results;
    for (const Player& player : players) {
      if (!layout_.has_shared) preload(player, true);
      if (!variant_.lean) hold_back(stress_writer, player.context.thread);
      results.push_back(write_role(text_, test_, layout_, player.context));
    }
    write_epilogue(text_, test_, layout_, players.front().context, undrained);
    // Loaded values are first used here, so no role waits for a load. The assembler moves nothing above an exit.
    text_.op("@{} exit", text_.flag("setp.eq.u32", text_.word("add.u32", round_, 1), text_.parameter("zero")));
    for (std::size_t i = 0; i < players.size(); ++i) {
      write_results(players[i], results[i], undrained);
      stress_writer.absorb(results[i].loaded);
    }
    stress_writer.absorb(preloaded);
    text_.op("add.u32 {0}, {0}, {1}", round_, variant_.batch);
    text_.op("@{} bra {}", text_.flag("setp.lt.u32", round_, text_.parameter("rounds")), next_round);
    stress_writer.finish();
    for (const Player& player : players) write_counts(player);
  }

  template <typename Write>
  void if_it_has_results(const Player& player, const Write& write) {
    if (coding_.part_of(player.context.thread) == nullptr) return;
    text_.comment(fmt::format("results of P{}", player.context.thread));
    if (player.context.companion.empty()) return write();
    text_.unless(player.context.companion, write);
  }

  // A shift of 32 or more gives 0, so a code counts in one word, and that of an instance that gave up in none.
  void count(const std::string& code) {
    for (int word = 0; word < std::ssize(counts_); ++word) {
      const std::string one = text_.word("shl.b32", 1, text_.word("mad.lo.s32", code, 8, -32 * word));
      text_.op("add.u32 {0}, {0}, {1}", counts_[word], one);
    }
  }

  // Lean launches are short, so several add up for one tally.
  void write_counts(const Player& player) {
    if (counts_.empty()) return;
    if_it_has_results(player, [&] {
      for (int word = 0; word < std::ssize(counts_); ++word) {
        text_.op("{}.u32 [{}], {}", variant_.lean ? "red.global.add" : "st.global",
                 write_count_address(text_, word, player.instance), counts_[word]);
      }
    });
  }

  void write_results(const Player& player, const RoleResult& result, const std::string& undrained) {
    const OutcomeCoding::Part* part = coding_.part_of(player.context.thread);
    if_it_has_results(player, [&] {
      const std::string gave_up = result.gave_up.empty() ? undrained : text_.flag("or.pred", undrained, result.gave_up);
      for (int element = 0; element < variant_.batch; ++element) {
        std::string code = "0";
        for (int digit = 0; digit < std::ssize(coding_.digits); ++digit) {
          if (coding_.digits[digit].thread != part->thread) continue;
          code = write_digit(
              text_, coding_, digit,
              write_final_value(text_, test_, player.context, result, coding_.digits[digit].variable, element), code);
        }
        code = text_.word("selp.b32", -1, code, gave_up);
        if (!counts_.empty()) {
          count(code);
          continue;
        }
        const std::string index = text_.word("add.u32", earlier_instances(element), player.instance);
        text_.op("st.global.u{} [{}], {}", part->bytes * 8, write_result_address(text_, *part, index), code);
      }
    });
  }

  const litmus::Test& test_;
  const Layout& layout_;
  const OutcomeCoding& coding_;
  const Variant& variant_;
  PtxText text_;
  std::string round_;
  std::vector<std::string> counts_;
};

}  // namespace

std::string Harness::as_one_module() const {
  return tally_ptx.empty() ? ptx : ptx + "\n" + tally_ptx.substr(tally_ptx.find(".visible"));
}

bool flips_values(const Layout& layout, const Variant& variant) { return variant.lean && layout.can_flip; }

int count_words_of(const Layout& layout, const OutcomeCoding& coding, const Variant& variant) {
  const auto needs_reset = [](const Storage& storage) { return storage.written && storage.owner == litmus::kNone; };
  return flips_values(layout, variant) || std::ranges::none_of(layout.storage, needs_reset) ? coding.count_words : 0;
}

std::string shift_parameter(int cluster) { return fmt::format("shift_{}", cluster); }

int most_teams(const Layout& layout, const Variant& variant) {
  if (variant.rotate) return std::max<int>(kMostWarpsInABlock, std::bit_ceil<unsigned>(layout.team_warps));
  // A wide wgmma's accumulators leave a multiprocessor registers for half as many.
  const int warps = layout.has_wide_wgmma ? kMostWarpsInABlock / 2 : kMostWarpsInABlock;
  std::size_t teams = layout.solo ? 1 : std::max(1, warps / layout.team_warps);
  const std::size_t team_bytes = shared_bytes_per_instance(layout) * layout.team_instances() * variant.batch;
  if (team_bytes > 0) teams = std::min(teams, kMostSharedBytes / team_bytes);
  return static_cast<int>(std::bit_floor(teams));
}

std::string write_global_address(PtxText& text, const litmus::Location& location, const std::string& earlier,
                                 const std::string& instance) {
  const std::string scattered = text.word("mul.lo.u32", instance, text.parameter("mul_" + location.name));
  const std::string permuted =
      text.word("and.b32", scattered, text.word("sub.u32", text.parameter("round_instances"), 1));
  return text.wide("mad.wide.u32", text.word("add.u32", earlier, permuted), text.parameter("stride_" + location.name),
                   text.pointer("at_" + location.name));
}

std::string write_result_address(PtxText& text, const OutcomeCoding::Part& part, const std::string& index) {
  const std::string start = text.word("mul.lo.u32", text.parameter("launch_instances"), part.offset);
  const std::string offset = text.word("mad.lo.u32", index, part.bytes, start);
  return text.wide("add.u64", text.pointer("results"), text.wide("cvt.u64.u32", offset));
}

std::string write_count_address(PtxText& text, int word, const std::string& instance) {
  const std::string index = text.word("mad.lo.u32", text.parameter("round_instances"), word, instance);
  return text.wide("mad.wide.u32", index, 4, text.pointer("results"));
}

Harness emit_harness(const litmus::Test& test, const Layout& layout, const OutcomeCoding& coding,
                     const Variant& variant) {
  const PtxText roles = HarnessWriter(test, layout, coding, variant).write();
  const PtxText tally = write_tally(test, layout, coding, variant);
  const int slots = most_teams(layout, variant) * layout.team_instances() * variant.batch;
  return {fmt::format("// {}, as fenceline runs it\n{}{}{}{}\n{}{}", emit::plain_text(test.name),
                      module_header(layout.target), declare_shared(test, layout, slots), declare_congestion(layout),
                      declare_constants(layout), roles.kernel("litmus"), kOriginsFile),
          roles.parameters(), tally.parameters(), module_header({}) + tally.kernel("tally")};
}

}  // namespace fenceline::harness
