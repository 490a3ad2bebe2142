// A test's tcgen05 instructions as real ones.
//
// A location is some columns, and its value is in the first, in lane 0. That lane plays the test's thread. The others
// take its branches with it, and join in only where an instruction needs the whole warp. A shared operand is a core
// matrix whose first word is the value. An mma (.kind::i8) multiplies its operand by a matrix that picks the first
// byte, and adds that to its accumulator. In a pair the operand is A, of which each block multiplies its own half.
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
void write_tmem_drain(PtxText& text, const litmus::Thread& thread, const Layout& layout, const RoleContext& context);

// For the owner of a block's locations: they are allocated and filled, copied to their shared slots, and freed.
void write_tmem_setup(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context);
void write_tmem_readout(PtxText& text, const Layout& layout, const RoleContext& context);
void write_tmem_release(PtxText& text, const Layout& layout, const RoleContext& context);

}  // namespace fenceline::harness
