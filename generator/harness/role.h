// One thread of a test in its place on the GPU: its PTX body, with the layout's addresses and barriers, and what it
// must still do when the body has ended.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generator/emit/ptx_writer.h"
#include "generator/harness/layout.h"

namespace fenceline::harness {

// What the `.loc` before each of the test's instructions gives as its line.
enum class Lines {
  None,
  Source,   // its place in the test's file
  Origins,  // lifting::origin_of, by which the machine code is read
};

// Strings are registers or constants of the surrounding kernel.
struct RoleContext {
  int thread = 0;
  int batch = 1;
  // Writes and returns the address of a location for one instance of the batch.
  std::function<std::string(int location, int element)> address;
  // Likewise where the slots of a global location begin.
  std::function<std::string(int location)> base;
  std::string teams = "1";
  std::string zero;  // these two as in emit::PtxSetting
  std::string spin_limit;
  std::string companion;  // a predicate: this thread only makes up a warpgroup, or a warp for tcgen05
  bool flips = false;     // see flipping.h
  Lines lines = Lines::None;
  std::function<void(int index)> before;  // if set, writes what comes before each instruction
};

using RoleResult = emit::PtxBody;

// Writes the role, then waits for its copies and wgmmas, and comes to the barriers that it left out.
RoleResult write_role(PtxText& text, const litmus::Test& test, const Layout& layout, const RoleContext& context);

// A register of the role, or a shared location that it owns, after the epilogue.
std::string write_final_value(PtxText& text, const litmus::Test& test, const RoleContext& context,
                              const RoleResult& result, litmus::Variable variable, int element = 0);

// Returns a word that depends on every bit of these values, so that the assembler keeps their loads whole.
std::string write_mix(PtxText& text, std::string mix, const std::vector<std::string>& values);

// What a module whose roles have Lines::Origins ends with.
inline constexpr const char* kOriginsFile = ".file 1 \"origins\"\n";

}  // namespace fenceline::harness
