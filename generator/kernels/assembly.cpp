#include "generator/kernels/assembly.h"

#include <algorithm>
#include <utility>

namespace fenceline::kernels {
namespace {

constexpr int kWordsInCacheLine = 32;

}  // namespace

Assembly::Assembly(const Kernel& kernel)
    : kernel(kernel),
      threads(static_cast<int>(kernel.block.count())),
      block(kernel.blocks > 1 ? variable("block") : 0),
      round(kernel.rounds > 1 ? variable("round") : 0) {
  for (const std::string name : {"in", "out", "mailbox", "flags", "maps"})
    arrays_.push_back({name, name == "in" ? Array::Kind::Input : Array::Kind::Global});
}

std::string Assembly::add_array(const std::string& stem, Array::Kind kind, int length) {
  return arrays_.emplace_back(stem + (kernel.parts.size() > 1 ? std::to_string(part_) : ""), kind, length).name;
}

// What an earlier run left there must not pass for data.
std::string Assembly::add_shared(const std::string& stem, int length) {
  std::string name = add_array(stem, Array::Kind::Shared, length);
  setup.push_back(loop("i", thread, length, {store(element(name, variable("i")), 0)}, threads));
  return name;
}

std::string Assembly::add_mbarriers(const std::string& stem, int length, int count) {
  std::string name = add_array(stem, Array::Kind::Mbarriers, length);
  setup.push_back(when(is_less(thread, length), {perform("mbarrier_init", {element(name, thread), count})}));
  return name;
}

int Assembly::reserve(const std::string& array, int words) {
  int& length = std::ranges::find(arrays_, array, &Array::name)->length;
  return std::exchange(length, length + (words + kWordsInCacheLine - 1) / kWordsInCacheLine * kWordsInCacheLine);
}

Code Assembly::finish() && {
  Statements parts;
  for (const Part& each : kernel.parts) {
    ++part_;
    parts.push_back(std::visit([&](const auto& one) { return code_of(one, *this); }, each));
  }
  const Value row = kernel.block.y > 1 ? variable("threadIdx.y") : 0;
  Statements body{let("t", row * static_cast<int>(kernel.block.x) + variable("threadIdx.x"))};
  if (kernel.blocks > 1) body.push_back(let("block", variable("blockIdx.x")));
  append(body, setup);
  if (needs_proxy_fence) body.push_back(perform("proxy_fence"));
  append(body, kernel.cluster > 1 ? Statements{perform("cluster_arrive"), perform("cluster_wait")}
                                  : Statements{perform("block_barrier")});
  append(body, kernel.rounds > 1 ? Statements{loop("round", 0, kernel.rounds, parts)} : parts);

  Code code{
      .entry = kernel.entry, .remarks = {kernel.name}, .body = std::move(body), .keeps_loops = kernel.keeps_loops};
  code.remarks.insert(code.remarks.end(), kernel.remarks.begin(), kernel.remarks.end());
  code.remarks.emplace_back(kernel.fault.empty() ? "By construction it is right." : "By construction it is faulty.");
  code.remarks.emplace_back("Word i of a stream holds i + 1, and `errors` counts wrong words.");
  code.shape.block = kernel.block;
  code.shape.grid.x = kernel.blocks;
  code.shape.cluster.x = kernel.cluster;
  std::ranges::copy_if(arrays_, std::back_inserter(code.arrays), [](const Array& array) { return array.length > 0; });
  return code;
}

Code code_of(const Kernel& kernel) { return Assembly(kernel).finish(); }

}  // namespace fenceline::kernels
