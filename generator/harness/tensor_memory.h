// A test's tcgen05 instructions as real ones, of .cta_group::1.
//
// A location is eight columns, and its value is in the first, in lane 0. That lane plays the test's thread. The others
// take its branches with it, and join in only where an instruction needs the whole warp. A shared operand is a core
// matrix whose first word is the value. An mma (.kind::i8, 128 x 8 x 32) multiplies its operand by a matrix that picks
// the first byte, and adds that to its accumulator.
#pragma once

#include <string>

#include "generator/harness/role.h"

namespace fenceline::harness {

// The module-level variable that holds the picking matrix, the address of the columns, and mbarriers for draining.
std::string declare_tmem_scratch(const Layout& layout);

// Lets the other lanes catch up with lane 0.
void write_convergence(PtxText& text);
// Gives them lane 0's value of the register.
void write_broadcast(PtxText& text, const std::string& reg);

// After the prologue.
std::string write_tmem_address(PtxText& text, const Storage& storage);
std::string write_operand_descriptor(PtxText& text, const std::string& slot);

// `names` has addresses in tensor memory, and a descriptor for a shared source.
void write_tcgen05(PtxText& text, const litmus::Test& test, const litmus::Instruction& instruction,
                   const emit::OperandNames& names);

// Waits for all that the thread has issued. Our reading: a commit arrives after the thread's earlier ones.
void write_tmem_drain(PtxText& text, const litmus::Thread& thread, const RoleContext& context);

// For the owner of a block's locations: the first allocates and fills them, and the second copies them to their shared
// slots and frees them.
void write_tmem_setup(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context);
void write_tmem_teardown(PtxText& text, const Layout& layout, const RoleContext& context);

}  // namespace fenceline::harness
