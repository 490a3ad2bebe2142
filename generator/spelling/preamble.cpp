// One source serves every compiler: the preprocessor finds out which one is reading it.
#include <fmt/core.h>

#include <array>

#include "generator/spelling/spelling.h"

namespace fenceline::spelling {
namespace {

constexpr std::string_view kCudaStart =
    R"(#if defined(__clang__) && !defined(__NVCC__) && !defined(__CLANG_CUDA_RUNTIME_WRAPPER_H__)
#define NO_HEADERS
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __syncwarp() __nvvm_bar_warp_sync(~0u)
#define LANE __nvvm_read_ptx_sreg_tid_x()
#else
#define LANE threadIdx.x
#endif
#define shared_address(p) \
  [&] { unsigned long long a; asm("cvta.to.shared.u64 %0, %1;" : "=l"(a) : "l"(p)); return unsigned(a); }()
)";

constexpr std::string_view kHipStart = R"(#if defined(__CLANG_HIP_RUNTIME_WRAPPER_H__) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#elif !defined(__HIPCC_RTC__)
#define NO_HEADERS
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#endif
#define LANE __builtin_amdgcn_workitem_id_x()
)";

// The header hides its cluster group from clang.
constexpr std::string_view kGroupsStart = R"(#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
namespace cg = cooperative_groups;
#ifndef _CG_HAS_CLUSTER_GROUP
namespace cooperative_groups {
struct this_cluster {
  __device__ void barrier_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
  __device__ void barrier_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
};
}
#endif
)";

// With no vendor header, the legacy calls are the builtins that those headers would reach.
std::string cuda_legacy_calls() {
  std::string text = R"(#define __threadfence_block __nvvm_membar_cta
#define __threadfence __nvvm_membar_gl
#define __threadfence_system __nvvm_membar_sys
)";
  constexpr std::array kCalls{std::pair{"Add", "add_gen_i"},   std::pair{"And", "and_gen_i"},
                              std::pair{"Or", "or_gen_i"},     std::pair{"Xor", "xor_gen_i"},
                              std::pair{"Min", "min_gen_i"},   std::pair{"Max", "max_gen_i"},
                              std::pair{"Inc", "inc_gen_ui"},  std::pair{"Dec", "dec_gen_ui"},
                              std::pair{"Exch", "xchg_gen_i"}, std::pair{"CAS", "cas_gen_i"}};
  for (const auto& [suffix, infix] : {std::pair{"_block", "cta_"}, std::pair{"", ""}, std::pair{"_system", "sys_"}}) {
    for (const auto& [name, builtin] : kCalls)
      text += fmt::format("#define atomic{}{} __nvvm_atom_{}{}\n", name, suffix, infix, builtin);
    text += fmt::format("#define atomicSub{0}(p, v) atomicAdd{0}(p, 0u - (v))\n", suffix);
  }
  return text;
}

std::string hip_legacy_calls() {
  std::string text = R"(#define __threadfence_block() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#define __threadfence() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define __threadfence_system() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "")
#define __syncthreads() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                         __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define atomicInc(p, v) __builtin_amdgcn_atomic_inc32(p, v, __ATOMIC_RELAXED, "agent")
#define atomicDec(p, v) __builtin_amdgcn_atomic_dec32(p, v, __ATOMIC_RELAXED, "agent")
)";
  constexpr std::array kCalls{std::pair{"Add", "fetch_add"}, std::pair{"Sub", "fetch_sub"},
                              std::pair{"And", "fetch_and"}, std::pair{"Or", "fetch_or"},
                              std::pair{"Xor", "fetch_xor"}, std::pair{"Min", "fetch_min"},
                              std::pair{"Max", "fetch_max"}, std::pair{"Exch", "exchange"}};
  for (const auto& [suffix, scope] : {std::pair{"", "AGENT"}, std::pair{"_system", "SYSTEM"}}) {
    const std::string last = fmt::format("__ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_{}", scope);
    for (const auto& [name, builtin] : kCalls) {
      text += fmt::format("#define atomic{}{}(p, v) __hip_atomic_{}(p, v, {})\n", name, suffix, builtin, last);
    }
    text += fmt::format(
        "#define atomicCAS{}(p, c, v) ({{ int found = c; "
        "__hip_atomic_compare_exchange_strong(p, &found, v, __ATOMIC_RELAXED, {}); found; }})\n",
        suffix, last);
  }
  return text;
}

std::string requirement(std::string_view condition, std::string_view what) {
  return fmt::format("#if !({})\n#error {} {}\n#endif\n", condition, kLacksSpelling, what);
}

std::string preamble_of_atomics(const Spelling& spelling) {
  constexpr std::string_view kIsClang = "defined(__clang__) && !defined(__NVCC__)";
  switch (spelling.atomics) {
    case Atomics::AtomicRef: return "#include <cuda/atomic>\n";
    case Atomics::Legacy:
      if (spelling.needs_headers()) return "";
      return fmt::format("#ifdef NO_HEADERS\n{}#endif\n", spelling.amd ? hip_legacy_calls() : cuda_legacy_calls());
    case Atomics::NvBuiltins:
      return requirement("__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208", "the __nv_atomic builtins");
    case Atomics::GnuBuiltins: return requirement(kIsClang, "the __atomic builtins in device code");
    case Atomics::ScopedBuiltins:
      return requirement(fmt::format("{} && defined(__MEMORY_SCOPE_DEVICE)", kIsClang),
                         "the __scoped_atomic builtins") +
             "#if __clang_major__ < 20\n#define __scoped_atomic_thread_fence(order, scope) "
             "__atomic_thread_fence(order)\n#endif\n";
    default: return "";
  }
}

std::string preamble_of_style(Style style) {
  switch (style) {
    case Style::Pipeline: return "#include <cuda/pipeline>\n";
    case Style::Intrinsics: return "#include <cuda_pipeline_primitives.h>\n";
    case Style::Groups: return std::string(kGroupsStart);
    case Style::LoadsToLds:
      return requirement("__has_builtin(__builtin_amdgcn_global_load_lds)", "loads to LDS on this target");
    default: return "";
  }
}

}  // namespace

std::string preamble(const Spelling& spelling) {
  std::string text(spelling.amd ? kHipStart : kCudaStart);
  if (spelling.needs_headers()) text += requirement("!defined(NO_HEADERS)", "the CUDA toolkit's headers");
  return text + preamble_of_atomics(spelling) + preamble_of_style(spelling.style);
}

}  // namespace fenceline::spelling
