#include "workflows/generate.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "generator/families/families.h"
#include "generator/pipelines/pipeline.h"
#include "litmus/canonical.h"
#include "litmus/library.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "support/outputs.h"
#include "support/unsupported.h"

namespace fenceline::workflows {
namespace {

constexpr int kMostRepeatedKernels = 1000;

std::vector<pipelines::Pipeline> draw_pipelines(const FamilyRequest& request) {
  const std::size_t drawn = request.shape.empty() ? request.count : std::numeric_limits<std::size_t>::max();
  std::vector<pipelines::Pipeline> chosen;
  for (const pipelines::Pipeline& pipeline : pipelines::sample_pipelines(drawn, request.seed)) {
    if (chosen.size() < request.count && name_of(pipeline).starts_with(request.shape)) chosen.push_back(pipeline);
  }
  if (chosen.empty()) {
    throw InputError(fmt::format("no pipeline's name starts with '{}'; they look like {}", request.shape,
                                 name_of(pipelines::sample_pipelines(1, request.seed).front())));
  }
  return chosen;
}

}  // namespace

NextKernel distinct_kernels(const FamilyRequest& request) {
  if (request.family == "pipelines") {
    return [all = draw_pipelines(request), next = std::size_t{0}]() mutable {
      return next == all.size() ? std::nullopt : std::optional(kernel_of(all[next++]));
    };
  }
  kernels::Scope scope = request.scope;
  scope.is_portable |= request.language == kernels::Language::Hip;
  // A shape that starts no name is refused at once.
  Random trial(request.seed);
  kernels::draw_kernel(trial, scope, request.shape);
  return [scope, shape = request.shape, random = Random(request.seed),
          seen = std::unordered_set<std::string>()]() mutable -> std::optional<kernels::Kernel> {
    for (int repeats = 0; repeats < kMostRepeatedKernels; ++repeats) {
      kernels::Kernel kernel = kernels::draw_kernel(random, scope, shape);
      if (seen.insert(kernel.name).second) return kernel;
    }
    return std::nullopt;
  };
}

GeneratedFile write_kernel(const kernels::Kernel& kernel, kernels::Language language,
                           const std::filesystem::path& folder) try {
  GeneratedFile generated{
      .test = kernel.name, .file = folder / (kernel.name + std::string(extension_of(language))), .fault = kernel.fault};
  write_new_source(generated.file, text_of(code_of(kernel), language));
  return generated;
} catch (const Unsupported& reason) {
  throw InputError(
      fmt::format("{}: {}; '--family kernels --as hip' draws only what HIP can say", kernel.name, reason.what()));
}

generator::DistinctTests distinct_tests(const FamilyRequest& request) {
  const std::optional<generator::Family> family = generator::family_named(request.family);
  if (!family) {
    throw InputError(fmt::format(
        "there is no family '{}'; use cycles, async, hopper, host, tearing, accesses, blackwell, kernels or pipelines",
        request.family));
  }
  return {*family, request.seed, request.shape};
}

GeneratedFile judge_and_write(const litmus::Test& test, const std::filesystem::path& folder) {
  GeneratedFile generated{test.name, folder / litmus::file_name_of(test), litmus::canonical_hash(test),
                          model::judge(test)};
  write_new_source(generated.file, litmus::print(test));
  return generated;
}

void generate_family(const FamilyRequest& request, const std::filesystem::path& folder,
                     const std::function<void(const GeneratedFile&)>& written) {
  if (!request.is_of_kernels()) {
    generator::DistinctTests tests = distinct_tests(request);
    for (std::size_t count = 0; count < request.count; ++count) {
      const std::optional<litmus::Test> test = tests.next();
      if (!test) break;
      written(judge_and_write(*test, folder));
    }
    return;
  }
  const NextKernel next = distinct_kernels(request);
  for (std::size_t count = 0; count < request.count; ++count) {
    const std::optional<kernels::Kernel> kernel = next();
    if (!kernel) break;
    written(write_kernel(*kernel, request.language, folder));
  }
}

}  // namespace fenceline::workflows
