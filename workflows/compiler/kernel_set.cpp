#include "workflows/compiler/kernel_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <thread>

#include "support/parallel.h"

namespace fenceline::workflows {
namespace {

// Larger batches gain little, and come near the timeout.
constexpr std::size_t kMostKernelsInABatch = 400;
constexpr std::size_t kMostUnoptimizedKernelsInABatch = 150;
constexpr std::size_t kFewestKernelsWorthACore = 100;

}  // namespace

bool CompiledKernel::lacks_spelling() const {
  return failure && failure->compilation.status == runner::Compilation::Status::Rejected &&
         failure->source == spelling::kEmptyKernel;
}

KernelSet::KernelSet(const runner::Compiler& compiler, bool checks_sass)
    : compiler_(compiler), check_sass_(compiler, checks_sass) {}

const CompiledKernel* KernelSet::add(const SpelledTest& spelled, int thread, int level) {
  Group& group =
      groups_
          .try_emplace({spelling::preamble(*spelled.spelling), level}, Group{level, spelled.spelling->needs_headers()})
          .first->second;
  return &group.entries.try_emplace(spelled.kernels[thread].signature.kernel, Entry{&spelled, thread})
              .first->second.result;
}

std::size_t KernelSet::compiled_count() const {
  std::size_t count = 0;
  for (const auto& [key, group] : groups_) {
    count +=
        std::ranges::count_if(group.entries, [](const auto& entry) { return !entry.second.result.lacks_spelling(); });
  }
  return count;
}

void KernelSet::compile(const std::function<void(std::string_view)>& progress) {
  struct Task {
    runner::Batches* batches;
    int level;
    std::vector<Entry*> entries;
  };
  std::list<runner::Batches> all_batches;
  std::vector<Task> tasks;
  const std::size_t cores_for_each =
      std::max<std::size_t>(std::thread::hardware_concurrency() / std::max<std::size_t>(groups_.size(), 1), 1);
  for (auto& [key, group] : groups_) {
    runner::Batches& batches = all_batches.emplace_back(compiler_, key.first, group.level, group.needs_headers);
    const std::size_t size = group.entries.size();
    const std::size_t most = group.level == 0 ? kMostUnoptimizedKernelsInABatch : kMostKernelsInABatch;
    const std::size_t count =
        std::max((size + most - 1) / most, std::min(cores_for_each, size / kFewestKernelsWorthACore));
    const std::size_t first = tasks.size();
    tasks.resize(first + count, {&batches, group.level, {}});
    for (std::size_t index = 0; auto& [name, entry] : group.entries)
      tasks[first + index++ % count].entries.push_back(&entry);
  }
  std::ranges::stable_sort(tasks, std::greater(), [](const Task& task) { return task.entries.size(); });
  in_parallel(
      tasks.size(),
      [&](std::size_t index) { return compile_batch(*tasks[index].batches, tasks[index].level, tasks[index].entries); },
      [&](std::size_t index, auto& result) {
        progress(fmt::format("compiling batch {} of {}", index + 1, tasks.size()));
        why_no_sass_ = std::max(why_no_sass_, result.get());
      });
}

std::string KernelSet::compile_batch(runner::Batches& batches, int level, const std::vector<Entry*>& entries) const {
  std::vector<runner::BatchedKernel> kernels;
  kernels.reserve(entries.size());
  for (const Entry* entry : entries) {
    kernels.push_back({entry->kernel().source, [entry] {
                         return spelling::single_statement_kernels(*entry->spelled->spelling, entry->spelled->test,
                                                                   entry->thread);
                       }});
  }
  std::string why_no_sass;
  const auto done = [&](const std::string& output, std::span<const std::size_t> indices) {
    std::vector<lifting::Signature> signatures;
    for (const std::size_t index : indices) signatures.push_back(entries[index]->kernel().signature);
    std::vector<lifting::LiftedKernel> lifted = lifting::lift(output, compiler_.architecture(), signatures);
    std::vector<SassCheck::Kernel> with_code;
    for (std::size_t place = 0; place < indices.size(); ++place) {
      CompiledKernel& result = entries[indices[place]]->result;
      result.lifted = std::move(lifted[place]);
      if (result.lifted.obstacle.empty()) with_code.push_back({signatures[place].kernel, &result.lifted, &result.sass});
    }
    why_no_sass = std::max(why_no_sass, check_sass_(output, level, with_code));
  };
  batches.compile(kernels, done, [&](std::size_t index, const runner::BatchFailure& failure) {
    entries[index]->result.failure = failure;
  });
  return why_no_sass;
}

}  // namespace fenceline::workflows
