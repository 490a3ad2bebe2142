#include "litmus/access_rules.h"

#include <fmt/core.h>

#include "litmus/mnemonics.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"

namespace fenceline::litmus {
namespace {

using Fault = std::optional<std::string>;

Fault update_size_fault(const Instruction& update) {
  using enum Operator;
  const Operator operation = update.operation;
  if (update.op == Op::ReduceAsync && update.bytes != 4 && (update.bytes != 8 || operation != Add)) {
    return "red.async has 32 bits, or 64 for .add; use .u32";
  }
  if (update.bytes == 1) return "PTX has no 8-bit atomics; use .b32, or .b16 with .cas";
  if (update.bytes == 2 && operation != Cas) return "the only 16-bit integer atomic is atom.cas; use that, or .b32";
  if (update.bytes == 8 && (operation == Inc || operation == Dec)) {
    return fmt::format(".{} has 32 bits only; use .u32, or .add", name_of(operation));
  }
  if (update.bytes == 16 && operation != Exch && operation != Cas) {
    return "the only 128-bit atomics are atom.exch and atom.cas; use one, or .b64";
  }
  if (update.sign_extends) return "a 16-bit atom.cas has no sign; use .b16";
  return {};
}

Fault size_fault(const Instruction& access) {
  if (access.elements > 1 && (access.bytes == 16 || total_bytes(access) > 16)) {
    return "a vector has at most 16 bytes before sm_100; use .v2.b64 or .v4.b32";
  }
  if (access.op == Op::StoreAsync && access.bytes != 4 && access.bytes != 8) {
    return "st.async stores elements of 32 or 64 bits; use .b32 or .b64";
  }
  return traits_of(access.op).reads && traits_of(access.op).writes ? update_size_fault(access) : Fault();
}

Fault extent_fault(const Location& location, const Instruction& access) {
  const int bytes = total_bytes(access);
  if (access.offset % bytes != 0) {
    return fmt::format(
        "an access of {0} bytes at {1}+{2} is misaligned; use an offset that is a multiple of {0}, or "
        "a narrower type",
        bytes, location.name, access.offset);
  }
  if (access.offset + bytes <= location.bytes) return {};
  int needed = location.bytes;
  while (needed < access.offset + bytes) needed *= 2;
  return fmt::format("this access reaches byte {} of {}, which has {}; {}", access.offset + bytes - 1, location.name,
                     location.bytes,
                     needed <= 16 ? fmt::format("declare it as 'b{} {}=0;'", needed * 8, location.name)
                                  : "a location has at most 16, so name another");
}

Fault cache_fault(const Instruction& access) {
  const bool weak = access.order == Order::Weak;
  if (access.cache != Cache::None && !weak) {
    return fmt::format("a cache operator goes only with a weak access; remove .{}, or make it .weak",
                       name_of(access.cache));
  }
  if (access.non_coherent && !weak) return ".nc goes only with a weak load; remove it, or the order";
  if (access.non_coherent && (access.cache == Cache::Lu || access.cache == Cache::Cv)) {
    return fmt::format(".nc cannot be .{}; use .ca, .cg or .cs", name_of(access.cache));
  }
  if (access.eviction != Eviction::None && (access.cache != Cache::None || access.is_volatile || access.mmio)) {
    return fmt::format(".{} cannot go with a cache operator, .volatile or .mmio; keep one", name_of(access.eviction));
  }
  return {};
}

Fault qualifier_fault(const Location& location, const Instruction& access) {
  const bool relaxed_sys = access.order == Order::Relaxed && access.scope == Scope::Sys;
  if (access.is_volatile && !relaxed_sys) return ".volatile takes no order or scope; keep one";
  if (access.mmio && (!relaxed_sys || access.is_volatile)) return ".mmio needs .relaxed.sys; write .mmio.relaxed.sys";
  if (access.mmio && (access.elements > 1 || access.prefetch != Prefetch::None)) {
    return ".mmio takes neither a vector nor a prefetch size; use a plain scalar";
  }
  const bool global_only =
      access.mmio || access.non_coherent || access.eviction != Eviction::None || access.prefetch != Prefetch::None;
  if (global_only && location.space == Space::Shared) {
    return fmt::format(".mmio, .nc, .L1:: and .L2:: apply to global memory, but {} is shared; remove the qualifier",
                       location.name);
  }
  return cache_fault(access);
}

Fault register_fault(const Thread& thread, const Instruction& instruction) {
  if (has_access_qualifier(instruction) && is_local(instruction.op)) {
    return "this sets a register and touches no memory; write 'mov'";
  }
  if (is_local(instruction.op) && ((instruction.bytes != 4 && instruction.bytes != 8) || instruction.elements > 1)) {
    return "registers have 32 or 64 bits; use .b32 or .b64";
  }
  if (instruction.bytes == 8) return {};
  std::set<int> named{instruction.result};
  for (const Operand& operand : instruction.operands) named.insert(operand.reg);
  named.erase(kNone);
  if (named.empty()) return {};
  for (const int wide : wide_registers(thread)) {
    if (!named.contains(wide)) continue;
    return fmt::format("r{} has 64 bits in this thread, but {} has 32; use {}another register", wide,
                       mnemonic_of(instruction), is_local(instruction.op) ? "a 64-bit type or " : "");
  }
  return {};
}

Fault whole_word_fault(const Test& test, const Instruction& instruction) {
  std::vector<int> locations;
  for (const BlockOperands& each : operands_by_block(instruction))
    locations.insert(locations.end(), {each.location, each.source});
  for (const int index : locations) {
    if (index == kNone || (test.locations[index].bytes == 4 && instruction.offset == 0)) continue;
    return fmt::format("{} takes whole 32-bit locations; declare {} with no size, and give no offset",
                       form_of(instruction).name, test.locations[index].name);
  }
  return {};
}

}  // namespace

std::optional<std::string> access_fault(const Test& test, const Thread& thread, const Instruction& instruction) {
  for (const Operand& operand : instruction.operands) {
    if (operand.constant != truncated(operand.constant, part_bytes(instruction))) {
      return fmt::format("{} does not fit in {} bits; use a wider type", operand.constant, 8 * instruction.bytes);
    }
  }
  if (instruction.cluster_window) {
    const Location& location =
        test.locations[instruction.location != kNone ? instruction.location : instruction.mbarrier];
    if (location.space != Space::Shared)
      return fmt::format("{} is not in shared memory; remove .shared::cluster", location.name);
  }
  const Group group = traits_of(instruction.op).group;
  if (group != Group::Access && group != Group::Remote) {
    const Fault fault = whole_word_fault(test, instruction);
    return fault ? fault : register_fault(thread, instruction);
  }
  if (instruction.proxy != Proxy::Generic) return whole_word_fault(test, instruction);
  if (thread.placement.host) {
    Instruction plain = instruction;
    plain.is_volatile = false;
    if (has_access_qualifier(plain) || part_count(instruction) > 1) {
      return "a host thread has no vectors, .b128, .mmio, .nc or cache qualifiers; use a scalar of up to 64 bits";
    }
  }
  const std::vector<int> results = results_of(instruction);
  if (std::set<int>(results.begin(), results.end()).size() != results.size()) {
    return "a register stands twice among the results; give each part its own";
  }
  const Location& location = test.locations[instruction.location];
  if (Fault fault = size_fault(instruction)) return fault;
  if (Fault fault = extent_fault(location, instruction)) return fault;
  return qualifier_fault(location, instruction);
}

}  // namespace fenceline::litmus
