#include "workflows/run/twins.h"

#include <filesystem>

#include "litmus/library.h"
#include "workflows/run/run_record.h"

namespace fenceline::workflows {

std::optional<litmus::Test> named_twin(const litmus::Test& test) {
  const auto name = test.info.find("Twin");
  if (name == test.info.end()) return std::nullopt;
  const auto sibling = std::filesystem::path(test.file).replace_filename(name->second + ".litmus");
  std::error_code ignored;
  if (std::filesystem::exists(test.file, ignored) && std::filesystem::exists(sibling, ignored)) {
    return litmus::load_test(sibling.string());
  }
  return litmus::find_built_in(name->second);
}

std::vector<generator::Twin> faulty_weakenings(const litmus::Test& test, const model::Limits& limits,
                                               const model::MemoryModel& judge) {
  std::vector<generator::Twin> faulty = generator::weaker_twins(test);
  // A twin that the model cannot judge in full would give the run no verdict, and an undefined one may fault the GPU.
  std::erase_if(faulty, [&](const generator::Twin& twin) {
    const model::Judgement judgement = judge.judge(twin.test, limits);
    return !judgement.is_exhaustive() || forbids_sought(twin.test, judgement);
  });
  return faulty;
}

}  // namespace fenceline::workflows
