// What single instructions compute. The expected values were worked out from the PTX ISA's descriptions.
#include <gmock/gmock.h>

#include "tests/analysis/interpreter/trial.h"

namespace fenceline::interpreter::testing {
namespace {

struct ValueCase {
  const char* code;  // leaves its result in %r0
  std::uint32_t expected;
};

void expect_values(std::initializer_list<ValueCase> cases, std::uint32_t threads = 1, std::uint32_t thread = 0) {
  for (const auto& [code, expected] : cases) {
    Trial trial(kernel_around(std::string(code) + "; st.global.u32 [%mine], %r0;"), block_of(threads));
    EXPECT_EQ(trial.trouble(), "") << code;
    EXPECT_EQ(trial.read(threads)[thread], expected) << code;
    EXPECT_FALSE(trial.read_unknown) << code;
  }
}

TEST(InstructionValues, Integers) {
  expect_values({
      {"add.sat.s32 %r0, 0x7FFFFFFF, 5", 0x7FFFFFFF},
      {"sub.sat.s32 %r0, 0x80000000, 5", 0x80000000},
      {"mul.hi.s32 %r0, -2, 3", 0xFFFFFFFF},
      {"mul.hi.u32 %r0, -2, 3", 2},
      {"mul.hi.u64 %d0, -1, 16; cvt.u32.u64 %r0, %d0", 15},
      {"mul.wide.s16 %r0, -2, 300", 0xFFFFFDA8},
      {"mad.wide.s32 %d0, -1, 1, 0; mov.b64 {_, %r0}, %d0", 0xFFFFFFFF},
      {"mul24.hi.u32 %r0, 0x1800000, 0x100", 0x8000},
      {"div.s32 %r0, -7, 2", 0xFFFFFFFD},
      {"rem.s32 %r0, -7, 2", 0xFFFFFFFF},
      {"div.s64 %d0, 0x8000000000000000, -1; mov.b64 {_, %r0}, %d0", 0x80000000},
      {"add.u32 %r1, -1, 2; div.u32 %r0, 6, %r1", 6},
      {"min.s32 %r0, -1, 1", 0xFFFFFFFF},
      {"min.u32 %r0, -1, 1", 1},
      {"abs.s32 %r0, -9", 9},
      {"sad.s32 %r0, -3, 4, 10", 17},
      {"dp4a.s32.u32 %r0, 0x01FF0203, 0x02800101, 1000", 1000 + 3 + 2 - 128 + 2},
      {"dp2a.hi.u32.u32 %r0, 0x00020003, 0x05070000, 0", 31},
      {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 10, 20", 31},
      {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 10, 3", 6},
      {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xFFFFFFFF},
  });
}

TEST(InstructionValues, Bits) {
  expect_values({
      {"shl.b32 %r0, 1, 32", 0},
      {"shr.s32 %r0, 0x80000000, 99", 0xFFFFFFFF},
      {"shl.b32 %r1, -1, 4; shr.u32 %r0, %r1, 28", 15},
      {"shf.l.wrap.b32 %r0, 0x80000001, 0x80000001, 33", 3},
      {"shf.r.clamp.b32 %r0, 1, 2, 40", 2},
      {"bfe.s32 %r0, 0xF0, 4, 4", 0xFFFFFFFF},
      {"bfe.u32 %r0, -1, 30, 8", 3},
      {"bfi.b32 %r0, 0xABC, 0xFF00000F, 4, 8", 0xFF000BCF},
      {"bfind.s32 %r0, -16", 3},
      {"bfind.shiftamt.u32 %r0, 0x100", 23},
      {"bfind.u32 %r0, 0", 0xFFFFFFFF},
      {"clz.b64 %r0, 1", 63},
      {"popc.b32 %r0, -1", 32},
      {"brev.b32 %r0, 6", 0x60000000},
      {"fns.b32 %r0, 0xAAAAAAAA, 3, 2", 5},
      {"fns.b32 %r0, 0xAAAAAAAA, 2, -1", 1},
      {"lop3.b32 %r0, 0xF0, 0xCC, 0xAA, 0x1A", 0x1A},
      {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x7418", 0x774411FF},
      {"prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", 0x44332211},
      {"bmsk.clamp.b32 %r0, 4, 8", 0xFF0},
      {"szext.wrap.s32 %r0, 0x1F, 5", 0xFFFFFFFF},
      {"mov.b16 %h0, -1; mov.b16 %h1, 2; mov.b32 %r0, {%h0, %h1}", 0x2FFFF},
  });
}

TEST(InstructionValues, FloatingPoint) {
  expect_values({
      {"add.f32 %r0, 0f3F800000, 0f33800000", 0x3F800000},
      {"add.rp.f32 %r0, 0f3F800000, 0f00000001", 0x3F800001},
      {"sub.rz.f32 %r0, 0f3F800000, 0f00000001", 0x3F7FFFFF},
      {"sub.rm.f32 %r0, 1.0, 1.0", 0x80000000},
      {"fma.rn.f32 %r0, 0f3F800800, 0f3F800800, 0f00000001", 0x3F801001},  // a tie, but for the addend
      {"add.ftz.f32 %r0, 0f00000001, 0f00000001", 0},
      {"mul.sat.f32 %r0, 3.0, 2.0", 0x3F800000},
      {"div.rn.f32 %r0, 1.0, 3.0", 0x3EAAAAAB},
      {"min.f32 %r0, 0f7FC00000, 2.0", 0x40000000},
      {"max.NaN.f32 %r0, 0f7FC00000, 2.0", 0x7FFFFFFF},
      {"ex2.approx.f32 %r0, 3.0", 0x41000000},
      {"mov.b32 %r1, 0x3C004000; add.f16x2 %r0, %r1, %r1", 0x40004400},
      {"copysign.f32 %r0, -1.0, 2.0", 0xC0000000},
      {"cvt.rzi.s32.f32 %r0, -2.7", 0xFFFFFFFE},
      {"cvt.rni.s32.f32 %r0, 2.5", 2},
      {"cvt.rzi.u32.f32 %r0, -5.0", 0},
      {"cvt.rzi.s32.f32 %r0, 1e20", 0x7FFFFFFF},
      {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
      {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5F000001},
      {"cvt.rn.f16x2.f32 %r0, 1.0, 1e9", 0x3C007C00},
      {"cvt.rn.bf16x2.f32 %r0, -2.0, 0f3F808000", 0xC0003F80},
      {"cvt.rn.satfinite.e4m3x2.f32 %h0, 1e9, 1.0; cvt.u32.u16 %r0, %h0", 0x7E38},
      {"cvt.s32.s8 %r0, 0x80", 0xFFFFFF80},
      {"cvt.sat.u8.s32 %r0, 300", 255},
      {"cvt.sat.s8.s32 %r0, -300", 0xFFFFFF80},
  });
}

TEST(InstructionValues, Comparisons) {
  expect_values({
      {"set.lt.u32.s32 %r0, -1, 0", 0xFFFFFFFF},
      {"set.lo.u32.u32 %r0, -1, 0", 0},
      {"set.ne.f32.f32 %r0, 0f7FC00000, 1.0", 0},
      {"set.neu.f32.f32 %r0, 0f7FC00000, 1.0", 0x3F800000},
      {"mov.pred %p2, 0; setp.gt.and.s32 %p0|%p1, 1, 2, !%p2; selp.b32 %r0, 4, 5, %p1", 4},
      {"slct.u32.s32 %r0, 4, 5, -1", 5},
      {"testp.subnormal.f32 %p0, 0f00000001; selp.b32 %r0, 4, 5, %p0", 4},
  });
}

TEST(InstructionValues, Memory) {
  expect_values({
      {"st.shared.v2.u16 [tile+4], {0x80FF, 7}; ld.shared.s8 %r0, [%s+5]", 0xFFFFFF80},
      {"cvta.shared.u64 %d0, tile; st.u32 [%d0+8], 9; ld.shared.u32 %r0, [tile+8]", 9},
      {"cvta.shared.u64 %d0, tile; isspacep.global %p0, %d0; selp.b32 %r0, 1, 2, %p0", 2},
      {".local .align 4 .b8 depot[8]; mov.u64 %d0, depot; cvta.local.u64 %d1, %d0; st.u32 [%d1+4], 3; ld.local.u32 "
       "%r0, [depot+4]",
       3},
      {"st.shared.u32 [%s], 5; atom.shared.inc.u32 %r1, [%s], 5; ld.shared.u32 %r0, [%s]", 0},
      {"st.shared.u32 [%s], 0; red.shared.dec.u32 [%s], 5; atom.shared.cas.b32 %r1, [%s], 4, 8; ld.shared.u32 %r0, "
       "[%s]",
       5},
      {"red.global.add.f32 [%out+8], 1.5; atom.global.exch.b32 %r0, [%out+8], 0", 0x3FC00000},
      {"st.global.u64 [%out+16], -1; cp.async.ca.shared.global [%s], [%out+16], 8, 5; cp.async.wait_all; ld.shared.u32 "
       "%r0, [%s+4]",
       0xFF},
  });
}

TEST(InstructionValues, CollectivesAsLaneNineSeesThem) {
  expect_values(
      {
          {"shfl.sync.bfly.b32 %r0, %t, 3, 31, -1", 10},
          {"shfl.sync.up.b32 %r0, %t, 2, 0x1800, -1", 9},
          {"shfl.sync.down.b32 %r0, %t, 2, 0x181F, -1", 11},
          {"shfl.sync.idx.b32 %r0, %t, 21, 0x181F, -1", 13},
          {"setp.lt.u32 %p0, %t, 4; vote.sync.ballot.b32 %r0, !%p0, -1", 0xFFFFFFF0},
          {"setp.lt.u32 %p0, %t, 4; vote.ballot.sync.b32 %r0, %p0, -1", 15},
          {"shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1", 0xF00},
          {"redux.sync.add.u32 %r0, %t, -1", 496},
          {"elect.sync _|%p0, -1; vote.sync.ballot.b32 %r1, %p0, -1; popc.b32 %r0, %r1", 1},
          {"setp.lt.u32 %p0, %t, 40; bar.red.popc.u32 %r0, 0, %p0", 40},
          {"setp.lt.u32 %p0, %t, 10; @%p0 bra low; shfl.sync.idx.b32 %r0, 77, 0, 31, -1; bra end;"
           "low: shfl.sync.idx.b32 %r0, %t, 31, 31, -1; end: add.u32 %r0, %r0, 1",
           78},
      },
      64, 9);
}

TEST(InstructionValues, WhatIsNotComputedIsUnknown) {
  for (const std::string code : {"ex2.approx.f32 %r0, 0.3", "div.u32 %r0, 1, 0", "add.s16x2 %r0, %t, %t",
                                 "vabsdiff4.u32.u32.u32 %r0, %t, %t, %t"}) {
    const Trial steered(kernel_around(code + "; setp.eq.u32 %p0, %r0, 0; @%p0 ret;"), block_of(1));
    EXPECT_THAT(steered.trouble(),
                ::testing::HasSubstr(code.substr(0, code.find(' ')) + " on PTX line 5 is not computed"));
    const Trial unused(
        kernel_around(code + "; mov.pred %p1, 0; selp.b32 %r1, %r0, 3, %p1; setp.eq.u32 %p0, %r1, 0; @%p0 ret;"),
        block_of(1));
    EXPECT_EQ(unused.trouble(), "") << code;
  }
}

TEST(InstructionValues, AnUnknownBranchOverArithmeticOnlyHidesItsResults) {
  const std::string start =
      "ex2.approx.f32 %r0, 0.3; setp.gt.f32 %p0, %r0, 2.0; @%p0 bra big; mov.u32 %r1, 1; bra end; big:";
  Trial other(kernel_around(start + "mov.u32 %r1, 2; end: add.u32 %r2, %t, 5; st.global.u32 [%mine], %r2;"),
              block_of(1));
  EXPECT_EQ(other.trouble(), "");
  EXPECT_EQ(other.read(1)[0], 5);
  EXPECT_FALSE(other.read_unknown);
  for (const char* rest :
       {"mov.u32 %r1, 2; end: st.shared.u8 [%r1], 0;", "st.global.u32 [%mine], 0; end:", "bra big; end:"}) {
    EXPECT_THAT(Trial(kernel_around(start + rest), block_of(1)).trouble(), ::testing::HasSubstr("is not computed"))
        << rest;
  }
}

}  // namespace
}  // namespace fenceline::interpreter::testing
