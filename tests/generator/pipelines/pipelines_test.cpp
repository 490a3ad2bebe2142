#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "generator/kernels/text.h"
#include "generator/pipelines/pipeline.h"

namespace fenceline::pipelines {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string source_of(const Pipeline& pipeline) {
  return text_of(code_of(kernel_of(pipeline)), kernels::Language::Cuda);
}
bool is_built_right(const Pipeline& pipeline) { return kernel_of(pipeline).fault.empty(); }

const Schedule* schedule_named(std::string_view name) {
  return &*std::ranges::find(schedules(), name, &Schedule::name);
}

TEST(Pipelines, ASampleHasEachKernelOnceAndCoversEveryChoice) {
  std::set<std::string> names;
  std::set<std::string> bodies;
  std::set<const Schedule*> seen_schedules;
  std::set<const Handoff*> seen_handoffs;
  std::set<std::tuple<Mapping, int, int>> shapes;
  int right = 0;
  for (const Pipeline& pipeline : sample_pipelines(1000, 1)) {
    const std::string source = source_of(pipeline);
    names.insert(name_of(pipeline));
    bodies.insert(source.substr(source.find("INLINE")));
    seen_schedules.insert(pipeline.schedule);
    seen_handoffs.insert(pipeline.handoff);
    shapes.emplace(pipeline.mapping, pipeline.stages, pipeline.slot_bytes);
    right += is_built_right(pipeline) ? 1 : 0;
  }
  EXPECT_EQ(names.size(), 1000);
  EXPECT_EQ(bodies.size(), 1000);
  EXPECT_EQ(seen_schedules.size(), schedules().size());
  EXPECT_EQ(seen_handoffs.size(), handoffs().size() + 1);
  EXPECT_EQ(shapes.size(), 6 * 5 * 3);
  EXPECT_NEAR(right, 500, 100);
}

TEST(Pipelines, TheSeedAloneDecidesTheOrder) {
  const std::vector<Pipeline> few = sample_pipelines(3, 7);
  EXPECT_EQ(name_of(few[2]), name_of(sample_pipelines(50, 7)[2]));
  EXPECT_NE(name_of(few[0]), name_of(sample_pipelines(1, 8)[0]));
}

TEST(Pipelines, TheNameAndHeaderSpellTheShape) {
  const Pipeline pipeline{schedule_named("barrier-wait"), Mapping::Rotated, 3, 16, {32, 4}, true, true, &handoffs()[0]};
  EXPECT_EQ(name_of(pipeline), "Pipe+barrier-wait+rotated+s3+b16+t32x4+masked+predicated+flag");
  const std::string source = source_of(pipeline);
  EXPECT_THAT(source, StartsWith("// fenceline: --arch sm_80 --grid 2 --block 32,4 --arg 0=iota:10240 "));
  EXPECT_THAT(source, HasSubstr("if (t < 32) copy_or_zero<16>("));
  EXPECT_THAT(source, Not(HasSubstr("#include")));
  EXPECT_THAT(source, Not(HasSubstr("mbarrier")));
}

TEST(Pipelines, ALateWaitIsRightOnlyForAThreadThatReadsItsOwnCopy) {
  const Schedule* late = schedule_named("barrier-wait");
  EXPECT_TRUE(is_built_right({.schedule = late}));
  EXPECT_FALSE(is_built_right({.schedule = late, .predicated = true}));
  EXPECT_FALSE(is_built_right({.schedule = late, .mapping = Mapping::Swizzled}));
  EXPECT_TRUE(is_built_right({.schedule = schedule_named("warp-barrier"), .mapping = Mapping::Swizzled}));
}

}  // namespace
}  // namespace fenceline::pipelines
