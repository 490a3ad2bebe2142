#include "analysis/interpreter/selections.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/symbol.h"
#include "support/text.h"

namespace fenceline::interpreter {
namespace {

// How the first of a pair stands to the second. Trading sides turns the first four into their neighbours.
enum Standing : std::uint8_t { kBelow, kAbove, kFirstIsNan, kSecondIsNan, kLevel, kBothAreNan, kStandings };

Standing traded(Standing standing) { return standing < kLevel ? static_cast<Standing>(standing ^ 1) : standing; }

std::optional<bool> comparison_holds(std::string_view name, Standing standing) {
  const bool is_unordered = standing != kBelow && standing != kAbove && standing != kLevel;
  if (name == "nan" || name == "num") return is_unordered == (name == "nan");
  if (is_unordered) return name.ends_with('u');
  name = name.substr(0, 2);
  if (name == "eq" || name == "ne") return (standing == kLevel) == (name == "eq");
  if (name == "lt" || name == "lo" || name == "ge" || name == "hs") return (standing == kBelow) == (name[0] == 'l');
  if (name == "gt" || name == "hi" || name == "le" || name == "ls") return (standing == kAbove) == (name[0] != 'l');
  return std::nullopt;
}

// Works out what the straight code before a selp makes of each way in which the compared pairs can stand.
class SelectionReader {
 public:
  SelectionReader(const Program& program, std::uint32_t last) : program_(program), last_(last), first_(last) {
    const auto is_straight = [](const Op& op) {
      return op.category != Category::Control || op.gathering != Gathering::None;
    };
    while (first_ > 0 && last - first_ < kMostOpsBack && is_straight(program.ops[first_ - 1])) --first_;
    for (const Op& op : program.ops) {
      if (op.run == run_branch && op.number <= last) first_ = std::max(first_, op.number);
    }
  }

  std::optional<Selection> read() {
    if (!program_.jump_tables.empty()) return std::nullopt;
    gather(last_);
    if (pairs_.empty() || pairs_.size() > kMostPairs) return std::nullopt;
    for (int turn = 0; turn < std::ssize(pairs_); ++turn) {
      if (const std::optional<std::uint64_t> rule = commuting_rule()) return Selection{pairs_, *rule};
      std::swap(pairs_.back().first, pairs_.back().second);
    }
    return std::nullopt;
  }

 private:
  static constexpr std::uint32_t kMostOpsBack = 256;
  static constexpr std::size_t kMostPairs = 2;
  static constexpr int kMostVisits = 64;
  static constexpr std::uint64_t kCompared = std::uint64_t{1} << 32;  // plus twice the pair, plus the side
  using Value = std::optional<std::uint64_t>;

  std::vector<std::string_view> words_of(std::uint32_t op) const {
    return split(program_.instruction_of(op)->opcode, '.');
  }

  std::optional<std::uint32_t> last_write(Slot slot, std::uint32_t before) const {
    for (std::uint32_t op = before; slot >= 0 && op-- > first_;) {
      if (std::ranges::count(program_.ops[op].out, slot) != 0) return op;
    }
    return std::nullopt;
  }

  // Nothing if it is none of the compared registers, or is written again before the last op.
  Value compared(Slot slot, std::uint32_t reader) const {
    if (last_write(slot, reader) != last_write(slot, last_)) return std::nullopt;
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      if (slot == pairs_[pair].first || slot == pairs_[pair].second)
        return kCompared + 2 * pair + (slot == pairs_[pair].second ? 1 : 0);
    }
    return std::nullopt;
  }

  void gather(std::uint32_t index) {
    const Op& op = program_.ops[index];
    if (++visits_ > kMostVisits) return;
    if (words_of(index)[0] == "setp" && op.in[0] >= 0 && (op.in[1] >= 0 || op.source_type.is_float())) {
      leaves_.insert(leaves_.end(), {op.in[0], op.in[1]});
      if (op.in[0] != op.in[1] && !compared(op.in[0], index) && !compared(op.in[1], index)) {
        pairs_.emplace_back(op.in[0], op.in[1]);
        are_floats_.push_back(op.source_type.is_float());
      }
      return;
    }
    for (std::size_t input = op.in.size(); input-- > 0;) {  // a selp's predicate first
      const std::optional<std::uint32_t> source = last_write(op.in[input], index);
      if (source && std::ranges::count(leaves_, op.in[input]) == 0) gather(*source);
    }
  }

  Value input_of(std::uint32_t index, std::size_t input) {
    const Op& op = program_.ops[index];
    const Slot slot = op.in[input];
    Value value = compared(slot, index);
    if (!value && slot < 0) value = program_.constants[~slot][0] & 0xFFFF;
    if (const std::optional<std::uint32_t> source = value ? std::nullopt : last_write(slot, index))
      value = result_of(*source);
    return value && (op.negated >> input & 1) != 0 ? *value ^ 1 : value;
  }

  Value comparison(const Op& op, std::string_view name, std::string_view type, std::uint64_t left,
                   std::uint64_t right) {
    if (left < kCompared && right < kCompared && !op.source_type.is_float() && (name == "eq" || name == "ne"))
      return (left == right) == (name == "eq");
    if (left < kCompared || left / 2 != right / 2) return std::nullopt;
    const std::size_t pair = (left - kCompared) / 2;
    if (op.source_type.is_float() != are_floats_[pair]) return std::nullopt;
    // Signed and unsigned orders differ.
    if (name != "eq" && name != "ne" && orders_.try_emplace(pair, type).first->second != type) return std::nullopt;
    const Standing standing = left % 2 == 0 ? standings_[pair] : traded(standings_[pair]);
    const bool is_nan = standing == kFirstIsNan || standing == kBothAreNan;
    return comparison_holds(name, left != right ? standing : is_nan ? kBothAreNan : kLevel);
  }

  // Compilers also gather truths as bits of small numbers.
  Value result_of(std::uint32_t index) {
    const Op& op = program_.ops[index];
    const std::vector<std::string_view> words = words_of(index);
    if (++visits_ > kMostVisits || op.guard != kNoGuard || op.in.empty() || op.out.empty()) return std::nullopt;
    if (words[0] == "selp") {
      const Value truth = input_of(index, 2);
      return truth ? input_of(index, (*truth & 1) != 0 ? 0 : 1) : std::nullopt;
    }
    const Value left = input_of(index, 0);
    const Value right = op.in.size() > 1 ? input_of(index, 1) : 0;
    if (!left || !right) return std::nullopt;
    if (words[0] == "setp" && words.size() == 3 && (op.out.size() == 1 || op.out[1] == kSink))
      return comparison(op, words[1], words[2], *left, *right);
    if (*left >= kCompared || *right >= kCompared || (words.back() != "pred" && words.back() != "b16"))
      return std::nullopt;
    if (words[0] == "and") return *left & *right;
    if (words[0] == "or") return *left | *right;
    if (words[0] == "xor") return *left ^ *right;
    if (words[0] == "not") return *left ^ (words.back() == "pred" ? 1 : 0xFFFF);
    return words[0] == "shl" && *right < 16 ? Value(*left << *right & 0xFFFF) : std::nullopt;
  }

  Value picked_under(std::array<Standing, kMostPairs> standings) {
    standings_ = standings;
    visits_ = 0;
    const Value picked = result_of(last_);
    return picked >= kCompared ? picked : std::nullopt;
  }

  bool can_be(std::size_t pair, Standing standing) const {
    if (pair >= pairs_.size()) return standing == kLevel;
    return are_floats_[pair] || standing == kBelow || standing == kAbove || standing == kLevel;
  }

  Value commuting_rule() {
    std::uint64_t rule = 0;
    for (int both = 0; both < kStandings * kStandings; ++both) {
      const std::array standings{static_cast<Standing>(both / kStandings), static_cast<Standing>(both % kStandings)};
      if (!can_be(0, standings[0]) || !can_be(1, standings[1])) continue;
      const Value picked = picked_under(standings);
      const Value otherwise = picked_under({traded(standings[0]), traded(standings[1])});
      if (!picked || !otherwise || *picked / 2 != *otherwise / 2) return std::nullopt;
      if (picked == otherwise && standings[(*picked - kCompared) / 2] < kLevel) return std::nullopt;
      rule = symbol_of(rule, *picked);
    }
    return rule;
  }

  const Program& program_;
  std::uint32_t last_;
  std::uint32_t first_;
  std::vector<std::pair<Slot, Slot>> pairs_;
  std::vector<bool> are_floats_;
  std::map<std::size_t, std::string_view> orders_;  // by pair, the type that it is compared as
  std::vector<Slot> leaves_;
  std::array<Standing, kMostPairs> standings_{};
  int visits_ = 0;
};

}  // namespace

std::optional<Selection> commuting_selection_at(const Program& program, std::uint32_t op) {
  return SelectionReader(program, op).read();
}

}  // namespace fenceline::interpreter
