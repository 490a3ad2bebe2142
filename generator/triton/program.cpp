#include "generator/triton/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "generator/families/chooser.h"

namespace fenceline::triton {
namespace {

using generator::Words;

constexpr int kMostOperations = 2;  // in the loop, and after it
constexpr int kNewestArchitecture = 100;
// A thread's elements are unrolled, so the time to compile grows faster than their number times that of the operations.
// Most programs are drawn below the first of these sizes, and a few below the second.
constexpr int kUsualProgramSize = 48;
constexpr int kLargestProgramSize = 256;
constexpr int kOddsOfLargeProgram = 24;

// Each makes another M by N tile of x.
const std::map<std::string, std::string_view> kOperations{
    {"row-sum", "x -= tl.sum(x, 1)[:, None]"},
    {"column-max", "x -= tl.max(x, 0)[None, :]"},
    {"total", "x += tl.sum(x)"},
    {"argmax", "x += tl.argmax(x, 1)[:, None]"},
    {"row-scan", "x = tl.cumsum(x, 1)"},
    {"column-scan", "x = tl.cumsum(x, 0)"},
    {"transpose", "x = tl.reshape(tl.trans(x), (M, N))"},
    {"gather", "x = tl.gather(x, (rows[:, None] * 5 + columns[None, :]) % M, 0)"},
    {"second-dot", "x = tl.dot(x.to(tl.float16), tl.load(b + columns[:, None] * N + columns[None, :]).to(tl.float16))"},
    {"gram", "x = tl.dot(tl.dot(x.to(tl.float16), tl.trans(x.to(tl.float16))).to(tl.float16), x.to(tl.float16))"}};

class ProgramGrammar {
 public:
  ProgramGrammar(std::string_view name, Random* random, int sm) : chooser_(name, random), sm_(sm) {}

  Program program() && {
    chooser_.choose("", {"Triton"});
    const int warps = chooser_.choose_number("+", {"", "", "w2", "w8"}, 4);
    multiplies_ = chooser_.choose("+", {"dot", "dot", "load"}) == "dot";
    const int rows = chooser_.choose_number(".", {"", "m64", "m64", "m128"}, 32);
    const int columns = chooser_.choose_number(".", {"", "n64", "n64", "n128"}, 32);
    const int depth = multiplies_ ? chooser_.choose_number(".", {"", "k64"}, 32) : columns;
    const int stages = chooser_.choose_number(".", {"", "s2", "s3", "s3", "s4"}, 1);
    const bool is_wide = flag(".", "fp32", rows + columns <= 128);
    is_transposed_ = flag(".", "transposed", multiplies_);
    has_descriptors_ = flag(".", "descriptors", sm_ >= 90);
    is_masked_ = flag(".", "masked", !has_descriptors_);
    const bool is_specialized = flag(".", "specialized", has_descriptors_ && multiplies_ && warps == 4);
    const std::string in_loop = operations("looped", "        ");
    const std::string after_loop = operations("after", "    ");
    const std::string sink =
        chooser_.choose("+", sm_ >= 90 ? Words{"", "", "atomic", "tensor-store"} : Words{"", "", "atomic"});

    Program program{chooser_.finish()};
    program.size = rows * columns / (32 * warps) * static_cast<int>(1 + std::ranges::count(in_loop + after_loop, '\n'));
    program.launch = fmt::format("--grid 2 --arg 3={}", 2 * stages + 1);
    program.source =
        fmt::format(R"(# {0}
import triton
import triton.language as tl

SIGNATURE = {{"a": "*{1}", "b": "*{1}", "out": "*fp32", "turns": "i32"}}
OPTIONS = {{"num_warps": {2}, "num_stages": {3}}}
M, N, K = tl.constexpr({4}), tl.constexpr({5}), tl.constexpr({6})


@triton.jit
def generated(a, b, out, turns):
    first = tl.program_id(0) * M
    rows, columns, inner = tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    x = tl.zeros((M, N), tl.float32)
{7}    for turn in tl.range(0, turns, num_stages={3}{8}):
{9}{10}{11}{12})",
                    program.name, is_wide ? "fp32" : "fp16", warps, stages, rows, columns, depth, descriptors(),
                    is_specialized ? ", warp_specialize=True" : "", turn(), in_loop, after_loop, ending(sink));
    return program;
  }

 private:
  bool flag(std::string_view separator, const std::string& word, bool is_possible) {
    return is_possible && !chooser_.choose(separator, {"", word}).empty();
  }

  std::string operations(const std::string& place, std::string_view margin) {
    if (!flag("+", place, true)) return "";
    std::string lines;
    for (int count = 0; count < kMostOperations; ++count) {
      Words names(count == 0 ? 0 : kOperations.size());
      for (const auto& [name, line] : kOperations) names.push_back(name);
      const std::string name = chooser_.choose(".", names);
      if (name.empty()) break;
      lines += fmt::format("{}{}\n", margin, kOperations.at(name));
    }
    return lines;
  }

  std::string descriptors() const {
    if (!has_descriptors_) return "";
    std::string lines = "    left = tl.make_tensor_descriptor(a, [2 * M, turns * K], [turns * K, 1], [M, K])\n";
    if (!multiplies_) return lines;
    return lines + (is_transposed_
                        ? "    right = tl.make_tensor_descriptor(b, [N, turns * K], [turns * K, 1], [N, K])\n"
                        : "    right = tl.make_tensor_descriptor(b, [turns * K, N], [N, 1], [K, N])\n");
  }

  std::string turn() const {
    const std::string left =
        has_descriptors_ ? "left.load([first, turn * K])"
                         : fmt::format("tl.load(a + (first + rows[:, None]) * turns * K + turn * K + inner[None, :]{})",
                                       is_masked_ ? ", first + rows[:, None] < 5 * turns, 0" : "");
    if (!multiplies_) return fmt::format("        x += {}\n", left);
    const std::string_view right =
        has_descriptors_ ? (is_transposed_ ? "right.load([0, turn * K]).T" : "right.load([turn * K, 0])")
        : is_transposed_ ? "tl.load(b + columns[:, None] * turns * K + turn * K + inner[None, :]).T"
                         : "tl.load(b + (turn * K + inner[:, None]) * N + columns[None, :])";
    return fmt::format("        tile = {}\n        x = tl.dot(tile, {}, x)\n", left, right);
  }

  static std::string ending(const std::string& sink) {
    if (sink == "tensor-store")
      return "    tl.make_tensor_descriptor(out, [2 * M, N], [N, 1], [M, N]).store([first, 0], x)\n";
    if (sink == "atomic") return "    tl.atomic_add(out + rows[:, None] * N + columns[None, :], x, sem=\"relaxed\")\n";
    return "    tl.store(out + (first + rows[:, None]) * N + columns[None, :], x)\n";
  }

  generator::Chooser chooser_;
  int sm_;
  bool multiplies_ = false;
  bool is_transposed_ = false;
  bool has_descriptors_ = false;
  bool is_masked_ = false;
};

}  // namespace

Program draw_program(Random& random, int sm) {
  const int largest = random.one_in(kOddsOfLargeProgram) ? kLargestProgramSize : kUsualProgramSize;
  Program program;
  do program = ProgramGrammar("", &random, sm).program();
  while (program.size > largest);
  return program;
}

Program program_named(std::string_view name) { return ProgramGrammar(name, nullptr, kNewestArchitecture).program(); }

}  // namespace fenceline::triton
