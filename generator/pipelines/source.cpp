// The text of a pipeline's .cu file.
#include <fmt/core.h>

#include <algorithm>

#include "generator/pipelines/pipeline.h"
#include "generator/pipelines/wrappers.h"
#include "support/random.h"

namespace fenceline::pipelines {
namespace {

constexpr int kTileCount = 10;  // twice the most stages, so that a parity flips within the main loop

std::string indented(const Statements& statements, int depth) {
  std::string text;
  for (const std::string_view statement : statements) text += fmt::format("{:{}}{}\n", "", 2 * depth, statement);
  return text;
}

class KernelWriter {
 public:
  explicit KernelWriter(const Pipeline& pipeline) : pipeline_(pipeline), schedule_(*pipeline.schedule) {}

  std::string file() const {
    const std::string body = setup() + "\n" + mover() + consumer() + "\n" + loops() + exchange();
    return fmt::format(
        "{}\n{}\n{}\nextern \"C\" __global__ void pipeline({}, {}unsigned* errors) {{\n{}"
        "  if (wrong > 0) atomicAdd(errors, wrong);\n}}\n",
        header(), constants(), wrappers_for(body), stores() ? "unsigned* out" : "const unsigned* in",
        blocks() > 1 ? "unsigned* mailbox, unsigned* flags, " : "", body);
  }

 private:
  bool stores() const { return schedule_.transport == Transport::BulkStore; }
  int blocks() const { return pipeline_.handoff == nullptr ? 1 : 2; }
  int threads() const { return static_cast<int>(pipeline_.block.count()); }
  int slots() const {
    if (!pipeline_.predicated) return threads();
    return pipeline_.block.y > 1 ? static_cast<int>(pipeline_.block.x) : threads() / 2;
  }
  int tile_words() const { return slots() * pipeline_.slot_bytes / 4; }

  // A bulk copy moves whole 16-byte units; cp.async may stop at any word.
  int length() const {
    if (!pipeline_.masked_tail) return kTileCount * tile_words();
    return kTileCount * tile_words() - tile_words() / 4 - (has_copier_threads(schedule_) ? 1 : 4);
  }

  std::string header() const {
    const int data_bytes = blocks() * kTileCount * tile_words() * 4;
    std::string launch =
        fmt::format("--arch {} --grid {} --block {}", schedule_.transport == Transport::Groups ? "sm_80" : "sm_90",
                    blocks(), pipeline_.block.x);
    if (pipeline_.block.y > 1) launch += fmt::format(",{}", pipeline_.block.y);
    if (!stores()) launch += fmt::format(" --arg 0=iota:{}", data_bytes);
    launch += fmt::format(" --errors {}", blocks() > 1 ? 3 : 1);
    std::string text =
        fmt::format("// fenceline: {}\n//\n// {}\n// Schedule: {}\n", launch, name_of(pipeline_), schedule_.summary);
    if (pipeline_.handoff != nullptr) text += fmt::format("// Between blocks: {}\n", pipeline_.handoff->summary);
    return text + fmt::format("// By construction it is {}.\n", is_built_right(pipeline_) ? "right" : "faulty") +
           fmt::format("// Word i of {} i + 1, and `errors` counts wrong words.\n",
                       stores() ? "`out` should become" : "`in` holds");
  }

  std::string constants() const {
    std::string text = fmt::format(R"(constexpr int kThreads = {};
constexpr int kStages = {};
constexpr int kAhead = kStages - 1;  // tiles in flight beyond the one in use
constexpr int kTiles = {};
constexpr int kSlots = {};
constexpr int kSlotWords = {};
constexpr int kTileWords = kSlots * kSlotWords;
)",
                                   threads(), pipeline_.stages, kTileCount, slots(), pipeline_.slot_bytes / 4);
    if (pipeline_.masked_tail) text += fmt::format("constexpr int kLength = {};  // words of each block\n", length());
    return text;
  }

  bool uses_empty_barriers() const {
    return std::ranges::any_of(
        schedule_.loop, [](std::string_view statement) { return statement.find("&empty[") != std::string_view::npos; });
  }

  std::string setup() const {
    const bool has_mbarriers = schedule_.transport == Transport::Mbarrier || schedule_.transport == Transport::BulkLoad;
    std::string text = "  __shared__ alignas(128) unsigned stage[kStages][kTileWords];\n";
    if (has_mbarriers) {
      text += fmt::format("  __shared__ Mbarrier full[kStages]{};\n", uses_empty_barriers() ? ", empty[kStages]" : "");
    }
    text += fmt::format("  const int t = {}threadIdx.x;\n", pipeline_.block.y > 1 ? "threadIdx.y * blockDim.x + " : "");
    text += fmt::format("  const int first = {};  // the block's first word\n",
                        blocks() > 1 ? "blockIdx.x * kTiles * kTileWords" : "0");
    text += R"(  unsigned wrong = 0;

  // What an earlier run left in shared memory must not pass for a copy.
  for (int i = t; i < kStages * kTileWords; i += kThreads) stage[i / kTileWords][i % kTileWords] = 0xDEADBEEF;
)";
    if (has_mbarriers) {
      text += fmt::format("  if (t < kStages) mbarrier_init(&full[t], {});\n",
                          has_copier_threads(schedule_) ? "kThreads" : "1");
    }
    if (uses_empty_barriers()) text += "  if (t < kStages) mbarrier_init(&empty[t], kThreads);\n";
    if (schedule_.transport == Transport::BulkLoad) text += "  proxy_fence();\n";
    return text + "  __syncthreads();\n";
  }

  std::string mover() const {
    if (has_copier_threads(schedule_)) return thread_copier();
    const std::string_view bytes =
        pipeline_.masked_tail ? "4 * min(kTileWords, kLength - k * kTileWords)" : "4 * kTileWords";
    if (!stores()) {
      return fmt::format(R"(  const auto fetch = [&](int k) {{
    if (t != 0) return;
    const int bytes = {};
    mbarrier_expect(&full[k % kStages], bytes);
    bulk_load(stage[k % kStages], &in[first + k * kTileWords], bytes, &full[k % kStages]);
  }};
)",
                         bytes);
    }
    return fmt::format(R"(  const auto produce = [&](int k) {{
    for (int i = t * kSlotWords; i < (t + 1) * kSlotWords; ++i) stage[k % kStages][i] = first + k * kTileWords + i + 1;
  }};
  const auto send = [&](int k) {{
    if (t != 0) return;
    bulk_store(&out[first + k * kTileWords], stage[k % kStages], {});
    bulk_commit();
  }};
)",
                       bytes);
  }

  std::string thread_copier() const {
    std::string text = "  const auto fetch = [&](int k) {\n";
    if (pipeline_.predicated) {
      text += fmt::format("    if ({}) return;\n", pipeline_.block.y > 1 ? "threadIdx.y != 0" : "t >= kSlots");
    }
    text += "    const int word = k * kTileWords + t * kSlotWords;\n";
    if (!pipeline_.masked_tail) {
      return text + "    copy_async(&stage[k % kStages][t * kSlotWords], &in[first + word]);\n  };\n";
    }
    return text + R"(    const int bytes = 4 * max(0, min(kSlotWords, kLength - word));
    copy_masked(&stage[k % kStages][t * kSlotWords], &in[first + word], bytes);
  };
)";
  }

  std::string slot_read() const {
    switch (pipeline_.mapping) {
      case Mapping::Identity: return "t % kSlots";
      case Mapping::Transposed: return "t % 8 * (kSlots / 8) + t % kSlots / 8";
      case Mapping::Rotated: return "(t + kSlots / 4 + 1) % kSlots";
      case Mapping::Swizzled: return "(t ^ (t / 8 % 8)) % kSlots";
      case Mapping::Broadcast: return "t % 8";
      case Mapping::Random: break;
    }
    std::uint64_t salt = 0;
    for (const char letter : name_of(pipeline_)) salt = Random(salt + letter).next();
    return fmt::format("((t + {}u) * (t + {}u) * 2654435761u >> 16) % kSlots", salt % 1000, salt / 1000 % 1000);
  }

  std::string consumer() const {
    const std::string_view seen = stores() ? "out[first + word]" : "stage[k % kStages][i]";
    std::string comparison = fmt::format("wrong += {} != first + word + 1;", seen);
    if (pipeline_.masked_tail) {
      comparison = has_copier_threads(schedule_)
                       ? fmt::format("wrong += {} != (word < kLength ? first + word + 1 : 0);", seen)
                       : "if (word < kLength) " + comparison;
    }
    return fmt::format(R"(  const int slot = {};  // {}
  const auto consume = [&](int k) {{
    for (int i = slot * kSlotWords; i < (slot + 1) * kSlotWords; ++i) {{
      const int word = k * kTileWords + i;
      {}
    }}
  }};
)",
                       slot_read(), to_string(pipeline_.mapping), comparison);
  }

  std::string loops() const {
    const auto loop = [](std::string_view from, std::string_view to, std::string_view title, const Statements& body) {
      return fmt::format("#pragma unroll 1\n  for (int k = {}; k < {}; ++k) {{  // {}\n{}  }}\n", from, to, title,
                         indented(body, 2));
    };
    const bool runs_ahead = pipeline_.stages > 1 && !schedule_.prologue.empty();
    std::string text = runs_ahead ? loop("0", "kAhead", "prologue", schedule_.prologue) : "";
    text += loop("0", schedule_.prologue.empty() ? "kTiles" : "kTiles - kAhead", "main loop", schedule_.loop);
    if (runs_ahead) text += loop("kTiles - kAhead", "kTiles", "epilogue", schedule_.epilogue);
    return text + indented(schedule_.closing, 1);
  }

  std::string exchange() const {
    if (pipeline_.handoff == nullptr) return "";
    return fmt::format(R"(
  // The two blocks' words alternate, so reading one's own brings a stale copy of the other's into the cache.
  const int other = 1 - blockIdx.x;
  mailbox[2 * t + blockIdx.x] += t + 1;
{}  if (t == 0) {{
    unsigned* own_flag = &flags[64 * blockIdx.x];
    const unsigned* other_flag = &flags[64 * other];
{}  }}
  __syncthreads();
  wrong += mailbox[2 * t + other] != t + 1;
)",
                       pipeline_.handoff->meets_first ? "  __syncthreads();\n" : "",
                       indented(pipeline_.handoff->by_leader, 2));
  }

  const Pipeline& pipeline_;
  const Schedule& schedule_;
};

}  // namespace

std::string source_of(const Pipeline& pipeline) { return KernelWriter(pipeline).file(); }

}  // namespace fenceline::pipelines
