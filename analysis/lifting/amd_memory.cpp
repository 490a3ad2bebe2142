// Accesses, waits, barriers and cache controls, by the memory model sections of LLVM's AMDGPUUsage.
#include <algorithm>
#include <cstdlib>

#include "analysis/lifting/amd_machine.h"
#include "analysis/lifting/amd_rules.h"
#include "litmus/traits.h"
#include "support/text.h"

namespace fenceline::lifting {
namespace {

using litmus::Instruction;
using litmus::Op;
using litmus::Operator;
using litmus::Scope;

// From a modifier such as "offset:16" or "vmcnt(1)".
std::optional<long> modifier_value(const AmdInstruction& instruction, std::string_view prefix) {
  for (const std::string_view modifier : instruction.modifiers) {
    if (modifier.starts_with(prefix))
      return std::strtol(std::string(modifier.substr(prefix.size())).c_str(), nullptr, 0);
  }
  return std::nullopt;
}

int access_bytes(std::string_view opcode) {
  const std::string_view word = opcode.substr(opcode.rfind('_') + 1);
  if (word.ends_with("byte")) return 1;
  if (word.ends_with("short")) return 2;
  const int number =
      std::atoi(std::string(word.substr(std::min(word.find_first_of("123456789"), word.size()))).c_str());
  return word.starts_with("dwordx") ? 4 * number : word == "x2" ? 8 : number == 0 ? 4 : number / 8;
}

Operator amd_atomic_operator(std::string_view opcode) {
  const std::vector<std::string_view> words = split(opcode, '_');
  const std::string_view name = words[std::min<std::size_t>(words[0] == "ds" ? 1 : 2, words.size() - 1)];
  if (name == "swap" || name == "wrxchg" || name == "storexchg") return Operator::Exch;
  if (name.starts_with("cmps")) return Operator::Cas;
  if (name == "smin" || name == "smax") return *operator_named(name.substr(1));
  const std::optional<Operator> operation = operator_named(name);
  if (!operation || words.back().starts_with('f') || (name.starts_with('m') && words.back() != "i32")) {
    throw Unliftable("it is not lifted");
  }
  return *operation;
}

// The scope field of gfx12. None stands for the compute unit.
Scope scope_field(const AmdInstruction& instruction) {
  if (contains(instruction.text, "SCOPE_SYS")) return Scope::Sys;
  if (contains(instruction.text, "SCOPE_DEV")) return Scope::Gpu;
  return contains(instruction.text, "SCOPE_SE") ? Scope::Cta : Scope::None;
}

}  // namespace

bool AmdMachine::access_memory() {
  const std::string_view opcode = instruction_->opcode;
  if (opcode == "s_barrier" || opcode == "s_barrier_signal") {
    if (opcode != "s_barrier") need_barrier_wait();
    tracer_.emit({.op = Op::BarrierSync, .operands = {litmus::Operand::of_constant(0)}});
  } else if (opcode == kWaveBarrier) {
    tracer_.emit({.op = Op::WarpSync});
  } else if (opcode == "s_waitcnt" || opcode == "s_waitcnt_vscnt" || opcode.starts_with("s_wait_")) {
    wait();
  } else if (opcode.starts_with("s_load_")) {
    load_scalars();
  } else if (opcode.starts_with("global_load") && (contains(opcode, "_lds_") || instruction_->has("lds"))) {
    load_to_lds();
  } else if (!control_cache()) {
    const std::string_view kind = opcode.substr(0, opcode.find('_'));
    if (kind != "global" && kind != "flat" && kind != "ds" && kind != "scratch" && kind != "buffer") return false;
    access_vector_memory();
  }
  return true;
}

// Compilers only ever wait for all stores, so those are not counted here.
void AmdMachine::count(Counter counter, Unfinished operation) {
  if (counter == Counter::VectorStore) return;
  std::vector<Unfinished>& queue = tracer_.state.unfinished[static_cast<int>(counter)];
  if (operation.is_lifted || !queue.empty()) queue.push_back(operation);
}

// The two halves of gfx12's barrier are lifted as one, so nothing that they would order may stand between them.
void AmdMachine::need_barrier_wait() const {
  for (std::size_t next = tracer_.state.pc + 1; operand(0) == "-1" && next < assembly_.instructions.size(); ++next) {
    const std::string_view opcode = assembly_.instructions[next].opcode;
    if (opcode == "s_barrier_wait") return;
    const bool leaves = contains(opcode, "branch") || contains(opcode, "pc_") || opcode == "s_endpgm";
    if (leaves || contains(opcode, "barrier") || (!opcode.starts_with("s_") && !opcode.starts_with("v_"))) break;
  }
  throw Unliftable("the wait for the workgroup's barrier does not follow it");
}

AmdMachine::Counts AmdMachine::counts_of_wait() {
  const std::string_view opcode = instruction_->opcode;
  if (opcode == "s_waitcnt") {
    if (instruction_->has("0")) return {0, 0};
    const Counts counts{modifier_value(*instruction_, "vmcnt("), modifier_value(*instruction_, "lgkmcnt(")};
    if (!counts[0] && !counts[1] && !modifier_value(*instruction_, "expcnt("))
      throw Unliftable("its counts are not spelled out");
    return counts;
  }
  const bool loads = contains(opcode, "loadcnt");
  const bool stores = contains(opcode, "storecnt") || opcode.ends_with("vscnt");
  const bool lds = opcode.ends_with("dscnt");
  if (!loads && !stores && !lds) return {};
  // A wait for two counters has that of LDS in its low byte.
  const auto both = static_cast<long>(Tracer::constant(value(instruction_->operands.size() - 1), "count"));
  const long vector = lds ? both >> 8 : both;
  return {loads ? std::optional(vector) : std::nullopt, lds ? std::optional(both & 0xFF) : std::nullopt,
          stores ? std::optional(vector) : std::nullopt};
}

void AmdMachine::wait() {
  const Counts counts = counts_of_wait();
  constexpr auto kStores = static_cast<std::size_t>(Counter::VectorStore);
  AmdEffect effect;
  effect.leaves[kStores] = static_cast<int>(counts[kStores].value_or(kNoWait));
  bool finishes_any = counts[kStores].has_value();
  for (std::size_t counter = 0; counter < kStores; ++counter) {
    std::vector<Unfinished>& queue = tracer_.state.unfinished[counter];
    auto oldest_left = queue.end();
    for (long left = counts[counter].value_or(std::ssize(queue)); left > 0 && oldest_left != queue.begin();) {
      left -= (--oldest_left)->is_second_half ? 0 : 1;
    }
    if (oldest_left == queue.begin()) continue;
    queue.erase(queue.begin(), std::find_if(oldest_left, queue.end(), std::mem_fn(&Unfinished::is_lifted)));
    effect.leaves[counter] = static_cast<int>(std::ranges::count(queue, true, &Unfinished::is_lifted));
    finishes_any = true;
  }
  if (finishes_any) tracer_.emit({.op = Op::Fence}, {}, effect);
}

bool AmdMachine::control_cache() {
  const std::string_view opcode = instruction_->opcode;
  const bool sc0 = instruction_->has("sc0");
  const bool sc1 = instruction_->has("sc1");
  AmdEffect effect;
  if (opcode == "buffer_wbl2") {
    effect.counter = Counter::Vector;
    effect.writes_back = isa_ != Isa::Gfx942 || (sc0 && sc1) ? Scope::Sys : sc1 ? Scope::Gpu : Scope::Cta;
    count(Counter::Vector, {.is_lifted = true});
  } else if (opcode == "global_wb") {
    effect.counter = Counter::VectorStore;
    effect.writes_back = scope_field(*instruction_);
  } else if (opcode == "global_inv") {
    effect.invalidates = caches_to_invalidate(isa_, true, scope_field(*instruction_));
    count(Counter::Vector);
  } else if (opcode == "buffer_inv") {
    effect.invalidates = sc1 ? (sc0 ? 0b111 : 0b11) : (sc0 ? 0b1 : 0);
  } else if (opcode.starts_with("buffer_wbinvl1") || opcode == "buffer_gl0_inv") {
    effect.invalidates = 0b1;
  } else if (opcode == "buffer_invl2" || opcode == "buffer_gl1_inv") {
    effect.invalidates = 0b10;
  } else {
    return false;
  }
  tracer_.emit({.op = Op::Fence}, {}, effect);
  return true;
}

void AmdMachine::load_scalars() {
  const Registers destination = registers_named(operand(0));
  const std::uint64_t address = Tracer::constant(value(1, 64), "address") + Tracer::constant(value(2), "offset") +
                                modifier_value(*instruction_, "offset:").value_or(0);
  if (window_of(address) != kPrivateWindow) {
    const Instruction load{.op = Op::Load, .location = tracer_.location_at(address, 4 * destination.count)};
    return tracer_.emit(load, destination.first, {.is_scalar = true});
  }
  for (int word = 0; word < destination.count; ++word)
    write_cell(destination.first + word, tracer_.load_private(address + 4 * word, 4));
}

// Operands go result, address, data, scalar base; a buffer instruction, which only ever reaches the stack here, has
// its data first. A flat access counts twice, but finishes in order only with the memory that it reached.
AmdMachine::Access AmdMachine::decode_access(bool has_result, bool has_data) {
  const std::string_view opcode = instruction_->opcode;
  const auto part = [&](std::size_t index) {
    return Tracer::constant(value(index, 32 * registers_named(operand(index)).count), "address");
  };
  const std::size_t place = has_result || opcode.starts_with("buffer") ? 1 : 0;
  const std::size_t last = instruction_->operands.size() - 1;
  Access access{.address = part(place) + modifier_value(*instruction_, "offset:").value_or(0), .data = place + 1};
  if (opcode.starts_with("ds")) {
    access.address = kSharedWindow + static_cast<std::uint32_t>(access.address);
  } else if (opcode.starts_with("buffer")) {
    access.address += kPrivateWindow + part(last) / mask_bits_;
    access.data = 0;
  } else if (last > place + (has_data ? 1 : 0)) {
    access.address += part(last) + (opcode.starts_with("scratch") ? kPrivateWindow : 0);
  }
  const bool is_store_counted_apart = is_rdna(isa_) && !has_result;
  access.counter = window_of(access.address) == kSharedWindow ? Counter::Lds
                   : is_store_counted_apart                   ? Counter::VectorStore
                                                              : Counter::Vector;
  return access;
}

// Its scope is how far apart two threads may be and still see one order of such accesses.
Instruction AmdMachine::coherent_access(Op op, std::uint64_t address) const {
  Scope scope = kernel_->splits_workgroups ? Scope::None : Scope::Cta;
  const bool sc0 = instruction_->has("sc0");
  if (window_of(address) == kSharedWindow) {
    scope = Scope::Cta;
  } else if (isa_ == Isa::Gfx12) {
    scope = std::max(scope, scope_field(*instruction_));
  } else if (isa_ == Isa::Gfx10 && op == Op::Load) {
    if (instruction_->has("glc")) scope = instruction_->has("dlc") ? Scope::Sys : Scope::Cta;
  } else if (isa_ != Isa::Gfx942) {
    if (op != Op::Load || instruction_->has("glc")) scope = Scope::Sys;
  } else if (op != Op::Load && op != Op::Store) {
    scope = instruction_->has("sc1") ? Scope::Sys : Scope::Gpu;
  } else if (instruction_->has("sc1")) {
    scope = sc0 ? Scope::Sys : Scope::Gpu;
  } else if (sc0) {
    scope = Scope::Cta;
  }
  if (scope == Scope::None && litmus::is_update(op)) throw Unliftable("it is atomic only within its compute unit");
  return {.op = op,
          .order = scope == Scope::None ? litmus::Order::Weak : litmus::Order::Relaxed,
          .scope = scope,
          .location = tracer_.location_at(address, access_bytes(instruction_->opcode))};
}

void AmdMachine::access_vector_memory() {
  const std::string_view opcode = instruction_->opcode;
  const bool loads = contains(opcode, "_load_") || contains(opcode, "_read");
  const bool stores = contains(opcode, "_store_") || contains(opcode, "_write");
  const bool returns = opcode.starts_with("ds") ? contains(opcode, "_rtn_")
                                                : instruction_->has("glc") || instruction_->has("sc0") ||
                                                      contains(instruction_->text, "_RETURN");
  const bool has_result = loads || (!stores && returns);
  if (!is_active()) {
    const bool is_vector = !opcode.starts_with("flat") && (!is_rdna(isa_) || has_result);
    return count(opcode.starts_with("ds") ? Counter::Lds : is_vector ? Counter::Vector : Counter::VectorStore);
  }
  if (contains(opcode, "_read2") || contains(opcode, "_write2") || ((loads || stores) && contains(opcode, "2addr")))
    return access_lds_pair(loads);
  if (contains(opcode, "d16") || instruction_->has("lds")) throw Unliftable("it is not lifted");
  const Access access = decode_access(has_result, !loads);
  if (is_rdna(isa_) && opcode.starts_with("flat")) {
    // Here a flat access keeps its place in both queues.
    count(access.counter != Counter::Lds ? Counter::Lds : has_result ? Counter::Vector : Counter::VectorStore);
  }
  const int bytes = access_bytes(opcode);
  const std::uint64_t result = has_result ? registers_named(operand(0)).first : 0;
  bool is_tested = !loads || window_of(access.address) != kPrivateWindow;
  for (int word = 0; 4 * word < bytes; ++word) {
    const std::uint64_t address = access.address + 4 * word;
    if (loads && !is_tested) write_cell(result + word, tracer_.load_private(address, std::min(bytes, 4)));
    if (stores) is_tested = !tracer_.store_untested(address, std::min(bytes, 4), value_of(operand(access.data), word));
  }
  if (!is_tested) return count(access.counter);
  lift_access(loads ? Op::Load : stores ? Op::Store : has_result ? Op::Atomic : Op::Reduction, access, result);
}

void AmdMachine::access_lds_pair(bool loads) {
  const std::uint64_t base = kSharedWindow + Tracer::constant(value(loads ? 1 : 0), "address");
  const int stride = contains(instruction_->opcode, "st64") || contains(instruction_->opcode, "stride64") ? 256 : 4;
  for (const std::size_t half : {0, 1}) {
    const long offset = modifier_value(*instruction_, half == 0 ? "offset0:" : "offset1:").value_or(0);
    lift_access(loads ? Op::Load : Op::Store, {base + offset * stride, Counter::Lds, 1 + half},
                loads ? registers_named(operand(0)).first + half : 0, half == 1);
  }
}

void AmdMachine::lift_access(Op op, const Access& access, std::uint64_t result, bool is_second_half) {
  const std::string_view opcode = instruction_->opcode;
  const bool has_result = result != 0;
  Instruction lifted = coherent_access(op, access.address);
  if (op != Op::Load) lifted.operands = {Tracer::operand(value(access.data))};
  if (litmus::is_update(op)) lifted.operation = amd_atomic_operator(opcode);
  if (lifted.operation == Operator::Cas) {
    // Only ds_cmpst has the expected value first.
    const Word other = opcode.starts_with("ds") ? value(access.data + 1) : value_of(operand(access.data), 1);
    lifted.operands.insert(lifted.operands.begin() + (contains(opcode, "cmpst_") ? 1 : 0), Tracer::operand(other));
  }
  if (has_result) write_cell(result, {});
  tracer_.emit(lifted, has_result ? std::optional(result) : std::nullopt, {.counter = access.counter});
  count(access.counter, {true, result, is_second_half});
}

void AmdMachine::load_to_lds() {
  if (!is_active()) return count(Counter::Vector);
  const int bytes = access_bytes(instruction_->opcode);
  const std::uint64_t slot =
      Tracer::constant(value_of("m0"), "LDS address") + modifier_value(*instruction_, "offset:").value_or(0);
  tracer_.emit({.op = Op::CpAsync,
                .location = tracer_.location_at(kSharedWindow + slot, bytes),
                .source = tracer_.location_at(decode_access(false, false).address, bytes)},
               {}, {.counter = Counter::Vector});
  count(Counter::Vector, {.is_lifted = true});
}

}  // namespace fenceline::lifting
