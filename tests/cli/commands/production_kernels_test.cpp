// Kernels as libraries have them: unrolled, specialized by warp, and spread over headers and templates.
#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "support/files.h"
#include "tests/helpers/cli.h"
#include "tests/helpers/compiler.h"
#include "workflows/check/kernel.h"

namespace fenceline::testing::production_kernels {
namespace {

using boost::replace_all_copy;
using boost::replace_nth_copy;
using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class ProductionKernel : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_CUDA_COMPILER();
    saved("async.cuh", read_text("tests/data/fix/async.cuh", 1 << 20));
  }

  std::string path_of(const std::string& name) const { return (folder_.path() / name).string(); }
  std::string saved(const std::string& name, const std::string& text) const {
    write_file(path_of(name), text);
    return path_of(name);
  }
  // With the launch of its first line.
  std::string ptx_of(const std::string& text) const {
    return text.substr(0, text.find('\n') + 1) +
           workflows::load_device_code({saved("src/k.cu", text), text, true}, {.include_folders = {path_of("")}})->ptx;
  }
  json record_of(const std::string& command, const std::string& name, const std::string& text) const {
    return json_records(run_fenceline({command, saved(name, text), "--json"})).at(0);
  }
  json only_hazard(const std::string& name, const std::string& text) const {
    const json hazards = record_of("check", name, text)["hazards"];
    EXPECT_EQ(hazards.size(), 1) << hazards;
    return hazards.at(0);
  }
  std::vector<std::string> edits_for(const std::string& name, const std::string& text) const {
    const json record = json_records(run_fenceline({"fix", saved(name, text), "--json", "--seconds=500"})).at(0);
    EXPECT_EQ(record["verdict"], "clean") << record;
    std::vector<std::string> edits;
    for (const json& edit : record["edits"]) edits.push_back(edit["text"]);
    return edits;
  }
  // `fenceline` in the script is the binary under test.
  ProcessResult in_folder(const std::string& script) const {
    return run_process({"/bin/sh", "-c", R"(PATH="$1:$PATH" && cd "$2" && )" + script, "sh",
                        std::filesystem::absolute(build_folder()).string(), path_of("")},
                       600);
  }

 private:
  TemporaryFolder folder_;
};

const std::string kReverse = R"(#pragma once
__device__ inline void put(int* to, int value) { *to = value; }
__device__ inline void reverse(int* out) {
  __shared__ int s[64];
  put(&s[threadIdx.x], out[threadIdx.x]);
  out[threadIdx.x] = s[63 - threadIdx.x];
}
)";

TEST_F(ProductionKernel, LeadsWithTheLineInsideACallThatHoldsTheWholeKernel) {
  const std::string kernel = R"(// fenceline: --grid 1 --block 64
#include "FOLDER/reverse.cuh"
__global__ void k(int* out) {
  reverse(out);
})";
  saved("own/reverse.cuh", kReverse);
  EXPECT_THAT(only_hazard("k.cu", replace_all_copy(kernel, "FOLDER", "own"))["message"].get<std::string>(),
              HasSubstr("the load at reverse.cuh:6 with the store at reverse.cuh:5"));
  saved("cute/reverse.cuh", kReverse);
  EXPECT_THAT(only_hazard("k.cu", replace_all_copy(kernel, "FOLDER", "cute"))["message"].get<std::string>(),
              HasSubstr("the load at k.cu:4 with the store at k.cu:4"));
}

TEST_F(ProductionKernel, LeadsWithTheLineInsideALambda) {
  const std::string kernel = R"(// fenceline: --grid 1 --block 64
template <typename Body> __device__ void once(Body body) { body(); }
__global__ void k(int* out) {
  __shared__ int s[64];
  s[threadIdx.x] = out[threadIdx.x];
  once([&] {
    out[threadIdx.x] = s[63 - threadIdx.x];
  });
})";
  EXPECT_THAT(only_hazard("k.cu", kernel)["message"].get<std::string>(),
              HasSubstr("the load at k.cu:7 with the store at k.cu:5"));
}

TEST_F(ProductionKernel, HasAShortNameThoughTheDemanglerRefusesIt) {
  std::string name = "_ZN3lib4gemmI";
  for (int argument = 0; argument < 400; ++argument) name += "Li" + std::to_string(argument) + "E";
  const std::string ptx =
      "// fenceline: --block 32\n.version 8.0\n.target sm_80\n.address_size 64\n.entry " + name + "EEvv() { ret; }\n";
  EXPECT_EQ(record_of("check", "k.ptx", ptx)["launches"][0]["options"], "--kernel gemm --block 32");
  EXPECT_THAT(run_fenceline({"check", path_of("k.ptx"), "--kernel=other"}).err, HasSubstr("one of: lib::gemm\n"));
}

TEST_F(ProductionKernel, FixPatchesANestedHeaderThatIsIncludedTwice) {
  if (!find_program("git")) GTEST_SKIP() << "git is not installed";
  saved("include/lib/detail/reverse.cuh", kReverse);
  saved("include/lib/all.cuh", "#pragma once\n#include \"detail/reverse.cuh\"\n");
  saved("include/lib/more.cuh", "#include <lib/detail/reverse.cuh>\n");
  saved("src/k.cu", R"(// fenceline: --grid 1 --block 64
#include <lib/all.cuh>
#include <lib/more.cuh>
__global__ void k(int* out) { reverse(out); })");
  const ProcessResult result =
      in_folder("fenceline fix src/k.cu -I include --seconds 500 | git apply && fenceline check src/k.cu -I include");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(read_text(path_of("include/lib/detail/reverse.cuh"), 1 << 20),
            replace_all_copy(kReverse, "  out[threadIdx.x] =", "  __syncthreads();\n  out[threadIdx.x] ="));
}

const std::string kUnrolledPipeline = R"(// fenceline: --grid 1 --block 64
#include "async.cuh"
__global__ void k(const int* in, int* out) {
  __shared__ int stage[8][64];
  const int t = threadIdx.x;
  int sum = 0;
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    copy_async(&stage[k][t], &in[64 * k + t]);
    commit_group();
    if (k < 2) continue;
    wait_group<2>();
    __syncthreads();
    sum += stage[k - 2][63 - t];
  }
  wait_all();
  out[t] = sum;
})";

TEST_F(ProductionKernel, ALostWaitComesBackWithItsCount) {
  const std::string ptx = replace_nth_copy(ptx_of(kUnrolledPipeline), "cp.async.wait_group 2;", 2, "");
  const json hazard = only_hazard("k.ptx", ptx);
  EXPECT_EQ(hazard["kind"], "missing-wait");
  EXPECT_EQ(hazard["repair"], "put cp.async.wait_group 2 before the barrier at k.cu:13");
  EXPECT_EQ(hazard["repair_trial"], "tried");
  EXPECT_THAT(edits_for("k.ptx", ptx), ElementsAre("cp.async.wait_group 2;"));
}

TEST_F(ProductionKernel, AdviceIsTriedAtEveryCopyOfAnUnrolledLine) {
  const std::string kernel = replace_all_copy(kUnrolledPipeline, "wait_group<2>();", "");
  EXPECT_EQ(only_hazard("k.cu", kernel)["repair_trial"], "tried");
  EXPECT_THAT(edits_for("k.cu", kernel), ElementsAre("wait_group<2>();"));
}

TEST_F(ProductionKernel, AdviceThatIsNotEnoughSaysSo) {
  const std::string kernel = R"(// fenceline: --grid 1 --block 64
__global__ void k(int* out) {
  __shared__ int s[64];
  if (threadIdx.x < 32) s[threadIdx.x] = 1;
  else if (threadIdx.x == 32) asm volatile("ld.shared.u32 %0, [%1];" : "=r"(*out) : "r"(unsigned(__cvta_generic_to_shared(s))));
  if (threadIdx.x == 0) s[0] = s[1];
})";
  const json hazards = record_of("check", "k.cu", kernel)["hazards"];
  std::set<std::string> trials;
  for (const json& hazard : hazards) trials.insert(hazard["repair_trial"]);
  EXPECT_THAT(trials, ::testing::Contains("unconfirmed")) << hazards;
  const std::string counter = "// fenceline: --grid 2 --block 1\n__global__ void k(int* out) { *out += 1; }";
  EXPECT_EQ(record_of("check", "k.cu", counter)["hazards"].at(0)["repair_trial"], "untried");
}

// One warp fills a ring of three stages, and a warpgroup empties it.
const std::string kSpecialized = R"(// fenceline: --grid 1 --block 160
#include "async.cuh"
__global__ void k(const int* in, int* out) {
  __shared__ alignas(128) int stage[3][128], sums[128];
  __shared__ Mbarrier full[3], empty[3];
  const int t = threadIdx.x;
  if (t < 3) mbarrier_init(&full[t], 1), mbarrier_init(&empty[t], 128);
  proxy_fence();
  __syncthreads();
  if (t >= 128) {
    for (int k = 0; k < 9; ++k) {
      if (k >= 3) mbarrier_wait(&empty[k % 3], (k / 3 + 1) % 2);
      if (t == 128) mbarrier_expect(&full[k % 3], 512), bulk_load(stage[k % 3], &in[128 * k], 512, &full[k % 3]);
      __syncwarp();
    }
    mbarrier_wait(&empty[2], 0);
    __syncthreads();
    return;
  }
  int sum = 0;
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    if (k != SKIPPED) mbarrier_wait(&full[k % 3], k / 3 % 2);
    sum += stage[k % 3][t];
    proxy_fence();
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&empty[k % 3])) : "memory");
  }
  sums[t] = sum;
  MEETING
  out[t] = sums[127 - t];
})";

std::string specialized(const std::string& skipped, const std::string& meeting) {
  return replace_all_copy(replace_all_copy(kSpecialized, "SKIPPED", skipped), "MEETING", meeting);
}

TEST_F(ProductionKernel, ASkippedWaitIsNotTakenForAWrongParity) {
  const std::string meeting = R"(asm volatile("bar.sync 1, 128;" ::: "memory");)";
  EXPECT_EQ(record_of("check", "k.cu", specialized("-1", meeting))["verdict"], "clean");
  for (const char* skipped : {"0", "4"}) {
    const json hazard = record_of("check", "k.cu", specialized(skipped, meeting))["hazards"].at(0);
    EXPECT_EQ(hazard["kind"], "missing-wait") << hazard;
    EXPECT_EQ(hazard["second"]["line"], 24);
  }
}

TEST_F(ProductionKernel, AWarpgroupGetsABarrierOfItsOwn) {
  const std::string kernel = specialized("-1", "");
  const json hazard = only_hazard("k.cu", kernel);
  EXPECT_THAT(hazard["repair"].get<std::string>(), StartsWith("put bar.sync 15, 128 "));
  EXPECT_EQ(hazard["repair_trial"], "tried");
}

TEST_F(ProductionKernel, NamesTheHalfThatAClusterBarrierLacks) {
  const std::string kernel = R"(// fenceline: --grid 2 --cluster 2 --block 64
#include "async.cuh"
__global__ void k() {
  __shared__ Mbarrier ready;
  if (threadIdx.x == 0) mbarrier_init(&ready, 1);
  asm volatile("BARRIER" ::: "memory");
  if (threadIdx.x == 32) mbarrier_expect(&ready, 0);
})";
  const auto repair_of = [&](const char* barrier) {
    const json hazard = record_of("check", "k.cu", replace_all_copy(kernel, "BARRIER", barrier))["hazards"].at(0);
    EXPECT_EQ(hazard["repair_trial"], "tried") << hazard;
    return hazard["repair"].get<std::string>();
  };
  EXPECT_THAT(repair_of("barrier.cluster.arrive.relaxed; barrier.cluster.wait;"),
              StartsWith("put fence.mbarrier_init.release.cluster before"));
  EXPECT_THAT(repair_of("barrier.cluster.arrive;"), StartsWith("put barrier.cluster.wait between"));
}

// The schema forbids any other key, and asks for these types.
void expect_sarif_location(const json& location) {
  for (const auto& [key, value] : location.items())
    EXPECT_THAT(key, ::testing::AnyOf("physicalLocation", "id", "message"));
  const json& physical = location.at("physicalLocation");
  EXPECT_EQ(physical.at("artifactLocation"), json({{"uri", "src/k.cu"}}));
  EXPECT_GE(physical.at("region").at("startLine").get<int>(), 1);
  EXPECT_GE(physical.at("region").at("startColumn").get<int>(), 1);
}

// CMake gives the compiler absolute paths, and keeps the PTX under the build folder.
TEST_F(ProductionKernel, SarifOfABuildFolderPointsAtTheSources) {
  const std::string ptx = ptx_of(replace_all_copy(kUnrolledPipeline, "__syncthreads();", ""));
  const TemporaryFolder elsewhere;
  std::filesystem::create_directory_symlink(path_of("src"), elsewhere.path() / "link");
  for (const std::string& folder : {path_of("src"), (elsewhere.path() / "link").string()}) {
    saved("build/CMakeFiles/kernels.dir/src/k.ptx", replace_all_copy(ptx, path_of("src"), folder));
    const json run = json::parse(in_folder("fenceline check build --format sarif").out).at("runs").at(0);
    const json& result = run.at("results").at(0);
    EXPECT_THAT(run.at("tool").at("driver").at("rules").dump(), HasSubstr(R"("id":)" + result.at("ruleId").dump()));
    EXPECT_EQ(result.at("level"), "error");
    EXPECT_TRUE(result.at("message").at("text").is_string());
    EXPECT_EQ(result.at("locations").at(0)["physicalLocation"]["region"]["startLine"], 14);
    expect_sarif_location(result.at("locations").at(0));
    std::set<int> ids;
    for (const json& related : result.at("relatedLocations")) {
      expect_sarif_location(related);
      EXPECT_TRUE(ids.insert(related.at("id").get<int>()).second);
    }
  }
}

}  // namespace
}  // namespace fenceline::testing::production_kernels
