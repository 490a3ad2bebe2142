#include "runner/compilers/batch.h"

#include <algorithm>
#include <numeric>

#include "generator/spelling/kernel.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

// Each costs the whole timeout, so a batch stops looking for the kernel that hangs after this many.
constexpr int kMostTimeoutsInABatch = 3;
constexpr std::size_t kFewEnoughToTryEach = 4;

bool has_failed(const Compilation& compilation) { return compilation.status != Compilation::Status::Done; }

std::vector<std::size_t> indices_below(std::size_t count) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

Compilation Batches::attempt(Job& job, std::span<const std::size_t> indices) const {
  std::string source = preamble_;
  for (const std::size_t index : indices) source += job.kernels[index].source;
  Compilation compilation = compiler_.compile(source, level_, needs_headers_);
  if (compilation.status == Compilation::Status::TimedOut) ++job.timeouts;
  if (!has_failed(compilation)) job.done(compilation.output, indices);
  return compilation;
}

void Batches::bisect(Job& job, std::span<const std::size_t> indices, const Compilation& failure) const {
  if (!has_failed(failure)) return;
  if (indices.size() == 1 ||
      (job.timeouts >= kMostTimeoutsInABatch && failure.status == Compilation::Status::TimedOut)) {
    for (const std::size_t index : indices) job.failed(index, {failure, job.kernels[index].source});
    return;
  }
  const std::size_t step = indices.size() <= kFewEnoughToTryEach ? 1 : (indices.size() + 1) / 2;
  for (std::size_t start = 0; start < indices.size(); start += step) {
    const std::span<const std::size_t> part = indices.subspan(start, std::min(step, indices.size() - start));
    bisect(job, part, attempt(job, part));
  }
}

// Bisection alone takes two runs a failing kernel, and one missing lowering fails most kernels.
std::vector<std::size_t> Batches::leave_out_failing(Job& job, const Compilation& failure) {
  const std::scoped_lock lock(mutex_);
  const std::string empty(spelling::kEmptyKernel);
  if (!empty_kernel_) {
    empty_kernel_ = contains(failure.messages, spelling::kLacksSpelling)
                        ? failure
                        : compiler_.compile(preamble_ + empty, level_, needs_headers_);
  }
  if (has_failed(*empty_kernel_)) {
    for (std::size_t index = 0; index < job.kernels.size(); ++index) job.failed(index, {*empty_kernel_, empty});
    return {};
  }
  if (failure.status == Compilation::Status::TimedOut) return indices_below(job.kernels.size());
  std::vector<std::vector<std::string>> statements_of;
  std::vector<BatchedKernel> untried;
  for (const BatchedKernel& kernel : job.kernels) {
    for (const std::string& statement : statements_of.emplace_back(kernel.statements())) {
      if (statements_.try_emplace(statement).second) untried.push_back({statement});
    }
  }
  Job trial{
      untried, [](const std::string&, std::span<const std::size_t>) {},
      [&](std::size_t index, const BatchFailure& found) { statements_[untried[index].source] = found.compilation; }};
  const std::vector<std::size_t> all = indices_below(untried.size());
  if (!all.empty()) bisect(trial, all, attempt(trial, all));
  std::vector<std::size_t> remaining;
  for (std::size_t index = 0; index < job.kernels.size(); ++index) {
    const auto fails = std::ranges::find_if(statements_of[index],
                                            [&](const std::string& one) { return has_failed(statements_[one]); });
    if (fails == statements_of[index].end()) remaining.push_back(index);
    if (fails != statements_of[index].end()) job.failed(index, {statements_[*fails], *fails});
  }
  return remaining;
}

void Batches::compile(const std::vector<BatchedKernel>& kernels, const Done& done, const Failed& failed) {
  Job job{kernels, done, failed};
  const Compilation whole = attempt(job, indices_below(kernels.size()));
  if (!has_failed(whole)) return;
  const std::vector<std::size_t> remaining = leave_out_failing(job, whole);
  if (!remaining.empty()) bisect(job, remaining, remaining.size() == kernels.size() ? whole : attempt(job, remaining));
}

}  // namespace fenceline::runner
