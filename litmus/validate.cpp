#include "litmus/validate.h"

#include <fmt/core.h>

#include <algorithm>

#include "litmus/access_rules.h"
#include "litmus/mnemonics.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "support/error.h"

namespace fenceline::litmus {
namespace {

[[noreturn]] void reject_at(const Test& test, Cell cell, const std::string& message) {
  throw InputError({test.file.empty() ? test.name : test.file, cell.line, cell.column}, message);
}

Cell origin_of(const std::vector<Cell>& cells, std::size_t index) {
  return index < cells.size() ? cells[index] : Cell{};
}

bool placed_in_one_block(const Placement& left, const Placement& right) {
  return !left.host && !right.host && left.gpu == right.gpu && left.cta == right.cta;
}

bool placed_in_one_cluster(const Placement& left, const Placement& right) {
  return placed_in_one_block(left, right) ||
         (left.gpu == right.gpu && left.cluster != kNone && left.cluster == right.cluster);
}

const Placement* owner_of_shared(const Test& test, const Location& location) {
  for (const Thread& thread : test.threads) {
    if (placed_in_one_block(thread.placement, {.cta = location.cta})) return &thread.placement;
  }
  return nullptr;
}

class InstructionRules {
 public:
  InstructionRules(const Test& test, const Thread& thread, const Instruction& instruction)
      : test_(test), thread_(thread), instruction_(instruction) {}

  void check() const {
    check_side();
    for (const int location : {instruction_.location, instruction_.source}) check_data(location);
    check_reach(instruction_.mbarrier);
    check_address_dependency();
    if (is_tcgen05(instruction_.op)) check_tcgen05();
    if (const auto fault = access_fault(test_, thread_, instruction_)) fail(*fault);
    switch (instruction_.op) {
      case Op::Label:
      case Op::Branch:
      case Op::Goto: return check_label();
      case Op::CpAsync: return check_cp_async();
      case Op::BulkCopy:
      case Op::BulkReduce: return check_bulk();
      case Op::StoreAsync:
      case Op::ReduceAsync: return check_remote();
      case Op::Wgmma: return require_own_shared(instruction_.location, "the operand");
      case Op::CpAsyncArrive: return require_own_shared(instruction_.mbarrier, "the mbarrier");
      case Op::MbarrierWait: return check_wait();
      case Op::BarrierSync:
      case Op::BarrierArrive: return check_quorum();
      case Op::MallocAsync:
      case Op::FreeAsync:
        if (at(instruction_.location).space != Space::Global)
          fail("{} takes device memory; {} is {}", instruction_.location);
        return;
      default: return;
    }
  }

 private:
  const Location& at(int index) const { return test_.locations[index]; }
  bool is_shared(int index) const { return at(index).space == Space::Shared; }
  [[noreturn]] void fail(const std::string& message) const { reject_at(test_, instruction_.cell, message); }

  // The pattern's fields are the mnemonic, the location's name and its space.
  [[noreturn]] void fail(std::string_view pattern, int location) const {
    fail(fmt::format(fmt::runtime(pattern), mnemonic_of(instruction_), at(location).name, name_of(at(location).space)));
  }

  void check_side() const {
    const Side side = form_of(instruction_).side;
    const bool host = thread_.placement.host;
    if (side == Side::Host && !host) {
      fail(mnemonic_of(instruction_) + " is a host instruction, but this is a GPU thread; move it to a thread @host");
    }
    if (side == Side::Device && host) {
      fail(mnemonic_of(instruction_) + " runs on the GPU, but this is a host thread; move it to a thread @cta N");
    }
    if (host && instruction_.scope != Scope::None && instruction_.scope != Scope::Sys) {
      fail(fmt::format("a host thread has no .{} scope; use .sys", name_of(instruction_.scope)));
    }
  }

  void check_address_dependency() const {
    if (instruction_.address_register != kNone && !is_access(instruction_.op)) {
      fail("only ld, st, atom and red take an address dependency; remove the brackets");
    }
  }

  void check_data(int index) const {
    if (index == kNone) return;
    if (at(index).is_mbarrier) fail("{1} is an mbarrier, which {0} cannot use as data; name a location", index);
    if (at(index).space == Space::Tmem && !is_tcgen05(instruction_.op))
      fail("{1} is in tensor memory, which {0} cannot reach; use tcgen05.ld or tcgen05.st", index);
    check_reach(index);
  }

  void check_reach(int index) const {
    if (index == kNone) return;
    const Space space = at(index).space;
    if (thread_.placement.host) {
      if (space == Space::Shared) fail("the host cannot reach {1}, which is in shared memory", index);
      if (space == Space::Global && form_of(instruction_).side != Side::Host) {
        fail("a host thread cannot touch {1}, which is in device memory; declare it mapped, or use memcpy", index);
      }
    } else if (space == Space::Pageable) {
      fail("a GPU thread cannot touch {1}, which is in pageable host memory; declare it mapped", index);
    } else if (space == Space::Shared &&
               !placed_in_one_cluster(thread_.placement, *owner_of_shared(test_, at(index)))) {
      fail(
          fmt::format("{} is in the shared memory of block {} of GPU 0, outside this thread's cluster; declare it "
                      "with '@cta {}', or give both blocks one 'cluster N'",
                      at(index).name, at(index).cta, thread_.placement.cta));
    }
  }

  void require_shared_of(int block, int index, std::string_view role) const {
    if (is_shared(index) && at(index).cta == block) return;
    fail(fmt::format("{} of {} must be in {} block's shared memory; declare '{} {}={} @cta {}'", role,
                     mnemonic_of(instruction_), word_for(block), at(index).is_mbarrier ? "mbarrier" : "shared",
                     at(index).name, at(index).initial, block));
  }

  void require_own_shared(int index, std::string_view role) const {
    require_shared_of(thread_.placement.cta, index, role);
  }

  void require_tmem_of(int block, int index) const {
    if (at(index).space == Space::Tmem && at(index).cta == block) return;
    fail(fmt::format("{} needs {} in {} block's tensor memory; declare 'tmem {}={} @cta {}'", mnemonic_of(instruction_),
                     at(index).name, word_for(block), at(index).name, at(index).initial, block));
  }

  const char* word_for(int block) const { return block == thread_.placement.cta ? "this" : "the peer"; }

  void check_tcgen05() const {
    const auto is_elsewhere = [](const Thread& other) { return other.placement.host || other.placement.gpu != 0; };
    if (std::ranges::any_of(test_.threads, is_elsewhere))
      fail("a test with tcgen05 is one kernel; put all its threads on gpu 0");
    const int peer = instruction_.in_pair ? peer_block() : kNone;
    const std::vector<BlockOperands> operands = operands_by_block(instruction_);
    if (instruction_.op == Op::TmemCommit) return check_commit(operands);
    if (instruction_.location == kNone) return;
    check_tcgen05_in(thread_.placement.cta, operands[0]);
    if (operands.size() != (instruction_.in_pair ? 2 : 1))
      fail("only .cta_group::2 has operands in the peer block, and it needs them");
    if (!instruction_.in_pair) return;
    check_tcgen05_in(peer, operands[1]);
    if (instruction_.source != kNone && at(instruction_.source).space != at(operands[1].source).space)
      fail("the two sources of {} lie at one address; put {} in the same kind of memory as the other",
           operands[1].source);
  }

  int peer_block() const {
    std::set<int> others;
    for (const Thread& other : test_.threads) {
      others.insert(placed_in_one_cluster(thread_.placement, other.placement) ? other.placement.cta : kNone);
    }
    others.erase(thread_.placement.cta);
    if (others.size() != 1 || others.contains(kNone))
      fail(
          "a test with .cta_group::2 has two blocks; place threads '@cta 0,cluster 0' and '@cta 1,cluster 0', and no "
          "others");
    return *others.begin();
  }

  void check_commit(const std::vector<BlockOperands>& operands) const {
    std::set<int> blocks;
    for (const BlockOperands& each : operands) {
      check_reach(each.mbarrier);
      if (!blocks.insert(at(each.mbarrier).cta).second)
        fail("a multicast has one mbarrier in each block; declare {1} with another '@cta N'", each.mbarrier);
    }
  }

  void check_tcgen05_in(int block, const BlockOperands& operands) const {
    require_tmem_of(block, operands.location);
    const int source = operands.source;
    if (source == kNone) return;
    check_data(source);
    if (source == operands.location) fail("{} cannot take {} as both operands; name another source", source);
    if (instruction_.op == Op::TmemMma && at(source).space == Space::Tmem) return require_tmem_of(block, source);
    require_shared_of(block, source, "the source");
    if (at(source).alias_of != kNone) fail("{} cannot read through the alias {}; name the location itself", source);
  }

  void check_label() const {
    const auto defines = [&](const Instruction& other) {
      return other.op == Op::Label && other.label == instruction_.label;
    };
    const auto first = std::ranges::find_if(thread_.code, defines);
    if (first == thread_.code.end()) {
      fail(fmt::format("this thread has no label {0}; add '{0}:' to its column", instruction_.label));
    }
    if (instruction_.op == Op::Label && &*first != &instruction_) {
      fail(fmt::format("this thread already has a label {}; rename one", instruction_.label));
    }
  }

  void check_cp_async() const {
    if (is_shared(instruction_.source)) {
      fail("{} copies from global to shared memory, but its source {} is {}; the destination comes first",
           instruction_.source);
    }
    require_own_shared(instruction_.location, "the destination");
  }

  void check_bulk() const {
    const int destination = instruction_.location;
    const bool from_shared = is_shared(instruction_.source);
    if (from_shared) require_own_shared(instruction_.source, "a shared source");
    if (!from_shared && instruction_.op == Op::BulkReduce) {
      fail("{} reads shared memory, but its source {} is {}; the destination comes first", instruction_.source);
    }
    if (!instruction_.in_other_blocks.empty() && (from_shared || !is_shared(destination))) {
      fail("a multicast copies from global to shared memory; the destination comes first");
    }
    if (!is_shared(destination)) {
      if (!from_shared) fail("a bulk copy cannot go from global to global memory; declare one side shared");
      if (instruction_.mbarrier == kNone) return;
      fail("a copy to global memory completes in a bulk group; remove the mbarrier, then commit and wait");
    }
    if (from_shared && instruction_.tensor) fail("a tensor copy needs one side in global memory; remove .tensor");
    if (from_shared && at(destination).cta == thread_.placement.cta) {
      fail("a copy between shared locations goes to another block of the cluster; declare {1} with '@cta N'",
           destination);
    }
    if (instruction_.mbarrier == kNone) fail("a copy to shared memory completes on an mbarrier; add one as an operand");
    std::set<int> blocks;
    check_destination({destination, instruction_.mbarrier}, blocks);
    for (const BlockOperands& target : instruction_.in_other_blocks) check_destination(target, blocks);
  }

  // ISA 9.7.9.12 and 9.7.13.7.
  void check_remote() const {
    std::set<int> blocks;
    check_destination({instruction_.location, instruction_.mbarrier}, blocks);
    if (at(instruction_.location).cta != thread_.placement.cta) return;
    if (instruction_.op == Op::ReduceAsync) {
      fail("{} updates another block of the cluster; declare {} with '@cta N'", instruction_.location);
    }
    const bool has_neighbour = std::ranges::any_of(test_.threads, [&](const Thread& other) {
      return placed_in_one_cluster(thread_.placement, other.placement) &&
             !placed_in_one_block(thread_.placement, other.placement);
    });
    if (!has_neighbour) fail("st.async needs a cluster of several blocks; give two blocks one 'cluster N'");
  }

  void check_destination(const BlockOperands& target, std::set<int>& blocks) const {
    check_data(target.location);
    if (!is_shared(target.location)) fail("{} writes shared memory, but {} is {}", target.location);
    if (at(target.mbarrier).cta != at(target.location).cta) {
      fail(fmt::format("mbarrier {} must be in the block of the destination {}; declare it with '@cta {}'",
                       at(target.mbarrier).name, at(target.location).name, at(target.location).cta));
    }
    if (!blocks.insert(at(target.location).cta).second) {
      fail("a multicast has one destination in each block; declare {1} with another '@cta N'", target.location);
    }
  }

  void check_wait() const {
    require_own_shared(instruction_.mbarrier, "the mbarrier");
    const Operand parity = instruction_.operands.front();
    if (!parity.is_register() && parity.constant != 0 && parity.constant != 1) {
      fail("mbarrier.wait takes the parity of a phase; use 0 or 1");
    }
  }

  void check_quorum() const {
    const std::vector<Operand>& operands = instruction_.operands;
    if (operands.size() == 3 && !operands[2].is_register() && operands[2].constant < 1) {
      fail("a barrier's quorum counts threads; use 1 or more");
    }
  }

  const Test& test_;
  const Thread& thread_;
  const Instruction& instruction_;
};

void validate_cta_groups(const Test& test) {
  if (!works_in_a_pair(test)) return;
  for (const Thread& thread : test.threads) {
    for (const Instruction& instruction : thread.code) {
      if (!has_cta_group(instruction.op) || instruction.in_pair) continue;
      reject_at(test, instruction.cell,
                "a kernel has one .cta_group, and this test also has .cta_group::2; "
                "give it to every cp, mma, shift and commit");
    }
  }
}

void validate_places(const Test& test, const Origins& origins) {
  for (std::size_t index = 0; index < test.threads.size(); ++index) {
    const Placement& placement = test.threads[index].placement;
    std::size_t lanes = 1;
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      const Placement& other = test.threads[earlier].placement;
      if (!placed_in_one_block(placement, other)) continue;
      if (placement.cluster != other.cluster) {
        reject_at(test, origin_of(origins.threads, index),
                  fmt::format("P{} and P{} share a block but not a cluster; give both the same", earlier, index));
      }
      if (placement.warp != kNone && placement.warp == other.warp && ++lanes > 32) {
        reject_at(test, origin_of(origins.threads, index), "a warp has 32 threads; put this one in another");
      }
    }
  }
  for (std::size_t index = 0; index < test.locations.size(); ++index) {
    const Location& location = test.locations[index];
    if (!is_in_block(location)) continue;
    const Cell cell = origin_of(origins.locations, index);
    if (location.sync_memops) reject_at(test, cell, "sync_memops does not apply to shared memory; remove it");
    if (location.space == Space::Tmem && location.bytes != 4)
      reject_at(test, cell, "a location in tensor memory has 32 bits; remove the size");
    if (location.space == Space::Tmem && !uses_tcgen05(test))
      reject_at(test, cell,
                fmt::format("only tcgen05 reaches {}, and the test has none; remove 'tmem'", location.name));
    if (owner_of_shared(test, location) == nullptr) {
      reject_at(test, cell,
                fmt::format("{} is in block {} of GPU 0, which has no thread; name its block with '@cta N'",
                            location.name, location.cta));
    }
  }
}

std::vector<const Instruction*> launch_of_each_thread(const Test& test) {
  std::vector<const Instruction*> launches(test.threads.size());
  for (const Thread& thread : test.threads) {
    for (const Instruction& launch : thread.code) {
      for (const int index : launch.launched) {
        const Placement& placement = test.threads[index].placement;
        const auto fail = [&](std::string_view cause) {
          reject_at(test, launch.cell, fmt::format("P{} {}", index, cause));
        };
        if (placement.host) fail("is a host thread; launch a GPU thread");
        if (launches[index] != nullptr) fail("is launched twice; give each launch a column of its own");
        if (placement.gpu != test.threads[launch.launched.front()].placement.gpu) {
          fail("is on another GPU than the rest of this kernel; launch it apart");
        }
        launches[index] = &launch;
      }
    }
  }
  return launches;
}

void validate_launches(const Test& test, const Origins& origins) {
  const std::vector<const Instruction*> launches = launch_of_each_thread(test);
  for (std::size_t index = 0; index < test.threads.size(); ++index) {
    const Placement& placement = test.threads[index].placement;
    if (placement.host) continue;
    if (launches[index] == nullptr) {
      reject_at(test, origin_of(origins.threads, index),
                fmt::format("P{0} is never launched; add 'launch P{0}, STREAM' to a host thread", index));
    }
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (launches[earlier] != launches[index] && placed_in_one_cluster(placement, test.threads[earlier].placement)) {
        reject_at(test, launches[index]->cell,
                  fmt::format("P{0} and P{1} share a block or cluster, so they are one kernel; write 'launch P{0}, "
                              "P{1}, STREAM', or give them different cta numbers",
                              earlier, index));
      }
    }
  }
}

// An edit may have narrowed a register since the condition was read.
void validate_numbers(const Test& test, const Predicate& predicate) {
  for (const Predicate& part : predicate.parts) validate_numbers(test, part);
  for (const auto& [one, other] :
       {std::pair(predicate.left, predicate.right), std::pair(predicate.right, predicate.left)}) {
    if (!one.variable || other.constant == truncated(other.constant, 1)) continue;
    if (other.constant != truncated(other.constant, bytes_of(test, *one.variable))) {
      reject_at(test, {},
                fmt::format("{} is too narrow for the number that it is compared with", name_of(test, *one.variable)));
    }
  }
}

}  // namespace

void validate(const Test& test, const Origins& origins) {
  validate_places(test, origins);
  for (const Thread& thread : test.threads) {
    for (const Instruction& instruction : thread.code) InstructionRules(test, thread, instruction).check();
  }
  validate_numbers(test, test.predicate);
  if (test.filter) validate_numbers(test, *test.filter);
  validate_cta_groups(test);
  if (has_host_thread(test)) validate_launches(test, origins);
}

bool is_valid(const Test& test) {
  try {
    validate(test);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::set<int> registers_of(const Thread& thread) {
  std::set<int> registers;
  for (const auto& [number, value] : thread.initial_registers) registers.insert(number);
  for (const Instruction& instruction : thread.code) {
    registers.insert({instruction.result, instruction.address_register});
    registers.insert(instruction.more_results.begin(), instruction.more_results.end());
    for (const Operand& operand : instruction.operands) registers.insert(operand.reg);
  }
  registers.erase(kNone);
  return registers;
}

}  // namespace fenceline::litmus
