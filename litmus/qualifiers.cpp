#include "litmus/qualifiers.h"

#include <fmt/core.h>

#include <algorithm>

#include "litmus/wording.h"
#include "support/text.h"

namespace fenceline::litmus {
namespace {

using Words = std::vector<std::string_view>;

bool lists_word(std::string_view list, std::string_view word) {
  return !list.empty() && std::ranges::count(split(list, ' '), word) > 0;
}

// What remains of `words` without those of the form's name, if it has them all, in order.
std::optional<Words> qualifiers_beyond(const Form& form, const Words& words) {
  if (!form.name.starts_with(words.front())) return {};
  const Words name = split(form.name, '.');
  if (name.front() != words.front()) return {};
  Words rest;
  std::size_t matched = 0;
  for (const std::string_view word : words) {
    if (matched < name.size() && word == name[matched]) {
      ++matched;
    } else {
      rest.push_back(word);
    }
  }
  return matched == name.size() ? std::optional(rest) : std::nullopt;
}

template <typename Enum>
std::vector<std::string> dotted_names(EnumSet<Enum> set) {
  std::vector<std::string> names;
  for (const Enum member : set.members()) names.push_back(fmt::format(".{}", name_of(member)));
  return names;
}

std::vector<std::string> form_names(std::string_view prefix) {
  std::vector<std::string> names;
  for (const Form& form : forms()) {
    if (!form.name.empty() && form.name.starts_with(prefix) && std::ranges::count(names, form.name) == 0) {
      names.emplace_back(form.name);
    }
  }
  return names;
}

std::string unknown_instruction(std::string_view spelled, std::string_view first_word) {
  const std::string cause = fmt::format("there is no instruction '{}'", spelled);
  std::string near = near_names(spelled, form_names(""));
  if (!near.empty()) return cause + near;
  if (const auto family = form_names(fmt::format("{}.", first_word)); !family.empty()) {
    return cause + "; use " + one_of(family);
  }
  std::vector<std::string> families;
  for (const std::string& name : form_names("")) {
    const std::string family = name.substr(0, name.find('.'));
    if (std::ranges::count(families, family) == 0) families.push_back(family);
  }
  near = near_names(first_word, families);
  return cause + (near.empty() ? "; an instruction starts with " + one_of(families) : near);
}

constexpr EnumSet<Cache> kEveryCache{Cache::Ca, Cache::Cg, Cache::Cs, Cache::Lu, Cache::Cv, Cache::Wb, Cache::Wt};
constexpr EnumSet<Eviction> kEveryEviction{Eviction::Normal, Eviction::Unchanged, Eviction::First, Eviction::Last,
                                           Eviction::NoAllocate};
constexpr EnumSet<Prefetch> kEveryPrefetch{Prefetch::Bytes64, Prefetch::Bytes128, Prefetch::Bytes256};
constexpr EnumSet kEveryFencedSpace{FencedSpace::Global, FencedSpace::SharedCta, FencedSpace::SharedCluster};

template <typename Enum>
std::optional<Enum> named_in_any_case(EnumSet<Enum> set, std::string_view lower) {
  for (const Enum member : set.members()) {
    if (lower_case(name_of(member)) == lower) return member;
  }
  return {};
}

class QualifierReader {
 public:
  QualifierReader(const Scanner& scanner, const Token& word, const Form& form)
      : scanner_(scanner), word_(word), form_(form), mnemonic_{&form, instruction_of(form)} {}

  void read(std::string_view qualifier) {
    if (const auto order = form_.orders.named(qualifier)) {
      set_once(order_, *order, "order");
    } else if (const auto scope = form_.scopes.named(qualifier)) {
      set_once(scope_, *scope, "scope");
    } else if (const auto operation = form_.operations.named(qualifier)) {
      set_once(operation_, *operation, "operation");
    } else if (const auto cache = form_.caches.named(qualifier)) {
      set_once(cache_, *cache, "cache operator");
    } else if (const auto eviction = named_in_any_case(kEveryEviction, qualifier); eviction && form_.evicts) {
      set_once(eviction_, *eviction, "eviction priority");
    } else if (const auto prefetch = named_in_any_case(kEveryPrefetch, qualifier); prefetch && form_.prefetches) {
      set_once(prefetch_, *prefetch, "prefetch size");
    } else if (form_.sized && type_bytes(qualifier)) {
      set_once(type_, qualifier, "type");
    } else if (lists_word(form_.flags, qualifier)) {
      read_flag(qualifier);
    } else if (lists_word(form_.hints, qualifier)) {
      read_hint(qualifier);
    } else {
      reject(qualifier);
    }
  }

  Mnemonic finish(bool on_host) {
    Instruction& instruction = mnemonic_.instruction;
    instruction.order = order_.value_or(form_.order);
    instruction.scope = scope_.value_or(on_host && form_.scope == Scope::Gpu ? Scope::Sys : form_.scope);
    instruction.operation = operation_.value_or(form_.operation);
    if (instruction.order == Order::Weak && scope_) {
      fail(fmt::format("a weak access has no scope; remove .{}, or make it .relaxed", name_of(*scope_)));
    }
    if (instruction.order != Order::Weak && instruction.scope == Scope::None) {
      fail(fmt::format("{} needs a scope; add {}", word_.text, one_of(dotted_names(form_.scopes))));
    }
    if (!form_.operations.empty() && !operation_) {
      fail(fmt::format("{} needs an operation; add {}", word_.text, one_of(dotted_names(form_.operations))));
    }
    if (unsigned_ && depends_on_sign(instruction)) {
      fail(fmt::format("{} is signed here; use .s32 or no type", name_of(instruction.operation)));
    }
    instruction.cache = cache_.value_or(Cache::None);
    instruction.eviction = eviction_.value_or(Eviction::None);
    instruction.prefetch = prefetch_.value_or(Prefetch::None);
    instruction.elements = elements_.value_or(1);
    instruction.fenced_space = fenced_space_.value_or(FencedSpace::All);
    if (type_) {
      mnemonic_.typed = true;
      instruction.bytes = type_bytes(*type_).value_or(4);
      instruction.sign_extends = type_->front() == 's' && instruction.bytes < 4 && form_.op != Op::Store;
      instruction.is_unsigned = type_->front() == 'u' && depends_on_sign(instruction);
    }
    instruction.cell = word_.cell;
    return mnemonic_;
  }

 private:
  [[noreturn]] void fail(const std::string& message) const { scanner_.fail(word_.cell, message); }

  template <typename Enum>
  void set_once(std::optional<Enum>& field, Enum value, std::string_view kind) const {
    if (field) fail(fmt::format("{} names more than one {}; keep one", word_.text, kind));
    field = value;
  }

  void read_flag(std::string_view flag) {
    if (flag == "volatile") {  // PTX 8.4.2
      set_once(order_, Order::Relaxed, "order");
      set_once(scope_, Scope::Sys, "scope (.volatile means .relaxed.sys)");
    }
    if (flag == "v2" || flag == "v4") set_once(elements_, flag.back() - '0', "vector size");
    if (const auto space = kEveryFencedSpace.named(flag)) set_once(fenced_space_, *space, "state space");
    mnemonic_.instruction.is_volatile |= flag == "volatile";
    mnemonic_.instruction.mmio |= flag == "mmio";
    mnemonic_.instruction.non_coherent |= flag == "nc";
    mnemonic_.multicast |= flag.starts_with("multicast");
    mnemonic_.instruction.in_pair |= flag == "cta_group::2";
    mnemonic_.instruction.narrow |= flag == "4x256b";
    mnemonic_.instruction.suspends |= flag == "try";
    mnemonic_.instruction.tensor |= flag == "tensor";
    mnemonic_.instruction.no_increment |= flag == "noinc";
    mnemonic_.instruction.read_only |= flag == "read";
    mnemonic_.instruction.programmatic |= flag == "programmatic";
  }

  void read_hint(std::string_view hint) {
    unsigned_ |= hint == "u32";
    if (hint == "global" || hint.starts_with("shared")) mnemonic_.spaces.emplace_back(hint);
  }

  std::string subject() const {
    if (form_.op == Op::Load) return "a load";
    if (form_.op == Op::Store) return "a store";
    return std::string(form_.name);
  }

  [[noreturn]] void reject(std::string_view qualifier) const {
    using enum Order;
    const auto refuse = [&](const std::vector<std::string>& choices) {
      if (!choices.empty()) fail(fmt::format("{} cannot be .{}; use {}", subject(), qualifier, one_of(choices)));
    };
    if (EnumSet{Weak, Relaxed, Acquire, Release, AcqRel, Sc}.named(qualifier)) refuse(dotted_names(form_.orders));
    if (EnumSet{Scope::Cta, Scope::Cluster, Scope::Gpu, Scope::Sys}.named(qualifier)) {
      refuse(dotted_names(form_.scopes));
    }
    if (kEveryCache.named(qualifier)) {
      refuse(dotted_names(form_.caches));
      fail(fmt::format("{} takes no cache operator; remove .{}", form_.name, qualifier));
    }
    if (lists_word("f16 f16x2 bf16 bf16x2 f32 f64", qualifier)) {
      fail(fmt::format("values are integers here, so there is no .{}; use .b16, .b32 or .b64", qualifier));
    }
    if (type_bytes(qualifier) && lists_word(form_.hints, "b32")) refuse({".b32, since it has no other size here"});
    if (qualifier == "l2::cache_hint" || qualifier.starts_with("l2::evict")) {
      fail("a test cannot set an L2 cache policy; remove the qualifier");
    }
    if (qualifier == "mbarrier_init") fail("every test starts with its mbarriers initialised and fenced; remove this");
    if (qualifier.starts_with("sync_restrict")) fail("the model has no .sync_restrict; use a whole fence");
    if (qualifier == "proxy" && form_.op == Op::Fence) {
      fail(fmt::format("there is no proxy fence '{}'; use {}", word_.text, one_of(form_names("fence.proxy"))));
    }
    std::vector<std::string> choices = dotted_names(form_.orders);
    for (const auto& more : {dotted_names(form_.scopes), dotted_names(form_.operations), dotted_names(form_.caches)}) {
      choices.insert(choices.end(), more.begin(), more.end());
    }
    for (const std::string_view flag : split(form_.flags, ' ')) {
      if (!flag.empty()) choices.push_back(fmt::format(".{}", flag));
    }
    const std::vector<std::string> longer = form_names(fmt::format("{}.", form_.name));
    std::string remedy = choices.empty() ? "remove it" : "use " + one_of(choices);
    if (form_.orders.empty() && !longer.empty()) remedy += "; other instructions are " + one_of(longer);
    fail(fmt::format("{} has no qualifier '.{}'; {}", form_.name, qualifier, remedy));
  }

  const Scanner& scanner_;
  const Token& word_;
  const Form& form_;
  Mnemonic mnemonic_;
  std::optional<Order> order_;
  std::optional<Scope> scope_;
  std::optional<Operator> operation_;
  std::optional<Cache> cache_;
  std::optional<Eviction> eviction_;
  std::optional<Prefetch> prefetch_;
  std::optional<FencedSpace> fenced_space_;
  std::optional<int> elements_;
  std::optional<std::string_view> type_;
  bool unsigned_ = false;
};

}  // namespace

std::optional<int> type_bytes(std::string_view type) {
  if (!lists_word("b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64", type)) return {};
  return numbered(type, type.front()).value_or(0) / 8;
}

Mnemonic read_mnemonic(const Scanner& scanner, const Token& word, bool on_host) {
  const std::string spelled = lower_case(word.text);
  const Words words = split(spelled, '.');
  const Form* longest = nullptr;
  Words qualifiers;
  for (const Form& form : forms()) {
    const std::optional<Words> rest = qualifiers_beyond(form, words);
    if (rest && (longest == nullptr || rest->size() < qualifiers.size())) {
      longest = &form;
      qualifiers = *rest;
    }
  }
  if (longest == nullptr) scanner.fail(word.cell, unknown_instruction(word.text, words.front()));
  QualifierReader reader(scanner, word, *longest);
  for (const std::string_view qualifier : qualifiers) reader.read(qualifier);
  return reader.finish(on_host);
}

}  // namespace fenceline::litmus
