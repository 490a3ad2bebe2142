#include "runner/device_target.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "analysis/ptx/reader.h"
#include "litmus/library.h"
#include "support/unsupported.h"
#include "workflows/sweep/plan.h"

namespace fenceline::runner::device_target_test {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

DeviceInfo gpu(int arch, int ptx_version = 90) {
  return {.name = "the GPU", .driver = "its driver", .arch = arch, .ptx_version = ptx_version};
}

std::string header_on(const DeviceInfo& device, const std::string& name) try {
  return harness::module_header(target_for(device, harness::least_target(litmus::load_test(name))));
} catch (const Unsupported& reason) {
  return reason.what();
}

TEST(DeviceTarget, ATestRunsWhereverItsInstructionsExist) {
  EXPECT_THAT(header_on(gpu(100), "MP"), HasSubstr(".version 6.3\n.target sm_70\n"));
  EXPECT_THAT(header_on(gpu(90), "Tensor-load+mbarrier"), HasSubstr(".version 8.3\n.target sm_90a\n"));
  EXPECT_THAT(header_on(gpu(100), "Tensor-load+mbarrier"), HasSubstr(".version 8.6\n.target sm_100a\n"));
  EXPECT_THAT(header_on(gpu(120), "Multicast+issuer-waits"), HasSubstr(".version 8.7\n.target sm_120a\n"));
  EXPECT_THAT(header_on(gpu(103), "Tmem+store+wait"), HasSubstr(".version 8.8\n.target sm_103a\n"));
}

TEST(DeviceTarget, ATestIsSkippedWithWhatItNeeds) {
  EXPECT_EQ(header_on(gpu(100), "Wgmma+store+proxy-fence"), "it needs sm_90a, and the GPU is sm_100");
  EXPECT_EQ(header_on(gpu(90), "Tmem+mma+commit"), "it needs sm_100a, sm_101a or sm_110a, and the GPU is sm_90");
  EXPECT_THAT(header_on(gpu(120), "Tmem+store+wait"), HasSubstr("it needs sm_100a"));
  EXPECT_THAT(header_on(gpu(103, 87), "Tmem+store+wait"), HasSubstr("it needs PTX 8.8"));
}

TEST(DeviceTarget, CompiledCodeFollowsTheDeviceAndItsDriver) {
  const auto fitted = [](const DeviceInfo& device, const std::string& body) {
    const std::string text = ".version 8.8\n.target sm_90a\n.address_size 64\n.entry k() {" + body + "}";
    return ptx_for(device, text, ptx::read_module(text, "k.ptx"));
  };
  EXPECT_THAT(fitted(gpu(90), "ret;"), HasSubstr(".version 8.8\n.target sm_90a\n"));
  EXPECT_THAT(fitted(gpu(90, 84), "ret;"), HasSubstr(".version 8.4\n.target sm_90a\n"));
  EXPECT_THAT(fitted(gpu(110), "ret;"), HasSubstr(".version 9.0\n.target sm_110a\n"));
  const auto is_skipped = ThrowsMessage<Unsupported>(HasSubstr("it is compiled for sm_90a"));
  EXPECT_THAT([&] { fitted(gpu(100), "wgmma.fence.sync.aligned;"); }, is_skipped);
  EXPECT_THAT([&] { fitted(gpu(80), "ret;"); }, is_skipped);
}

TEST(DeviceTarget, ASweepOfTheCorpusCanLeaveOutTcgen05) {
  const auto planned = [](bool with_tcgen05) {
    workflows::SweepPlan plan(false, {});
    plan.add_corpus(with_tcgen05);
    plan.draw({[] { return false; }, [](const auto& work) { work(); }, [](const std::string&, std::size_t) {}});
    return plan.size();
  };
  EXPECT_EQ(static_cast<std::ptrdiff_t>(planned(true) - planned(false)),
            std::ranges::count_if(litmus::built_in_tests(), litmus::uses_tcgen05));
}

}  // namespace fenceline::runner::device_target_test
