#include "workflows/generate.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "generator/families/families.h"
#include "generator/pipelines/pipeline.h"
#include "litmus/canonical.h"
#include "litmus/library.h"
#include "litmus/printer.h"
#include "support/error.h"
#include "support/outputs.h"

namespace fenceline::workflows {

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

generator::DistinctTests distinct_tests(const FamilyRequest& request) {
  const std::optional<generator::Family> family = generator::family_named(request.family);
  if (!family) {
    throw InputError(fmt::format(
        "there is no family '{}'; use cycles, async, hopper, host, tearing, accesses, blackwell or pipelines",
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
  if (request.family != "pipelines") {
    generator::DistinctTests tests = distinct_tests(request);
    for (std::size_t count = 0; count < request.count; ++count) {
      const std::optional<litmus::Test> test = tests.next();
      if (!test) break;
      written(judge_and_write(*test, folder));
    }
    return;
  }
  for (const pipelines::Pipeline& pipeline : draw_pipelines(request)) {
    const GeneratedFile generated{name_of(pipeline), folder / (name_of(pipeline) + ".cu")};
    write_new_source(generated.file, source_of(pipeline));
    written(generated);
  }
}

}  // namespace fenceline::workflows
