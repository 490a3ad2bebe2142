#include "cli/examples.h"

#include <array>

namespace fenceline::cli {
namespace {

constexpr auto kExamples = std::to_array<Example>({
    {"can this launch race or hang?", "check kernel.cu --block 128 --arg n=1024"},
    {"can this program?", "check -- ./my_test ARGUMENTS"},
    {"gate a compiler's dumps", "check dumps/ --launches launches.jsonl --baseline known.json --format sarif"},
    {"does this compiler keep every ordering?", "compiler --via clang++-19 --arch sm_90"},
    {"the same for an AMD target, as a CI step", "compiler --via clang++-22 --arch gfx942 --junit orderings.xml"},
    {"which GPUs can be used?", "devices"},
    {"what changed overnight?", "diff monday.db tuesday.db"},
    {"the kernels that 'run' loads", "emit MP --as ptx"},
    {"one file to attach to a bug report", "emit MP+cp.async+barrier-wait --as cuda -o stale.cu"},
    {"print a patch", "fix kernel.cu --block 128"},
    {"write the repaired file", "fix kernel.ptx -o repaired.ptx"},
    {"set the judges against each other for a minute", "fuzz --seconds 60"},
    {"a thousand litmus tests", "generate --family cycles --count 1000 -o cycles/"},
    {"whole kernels that check their own data", "generate --family pipelines --count 50 -o pipelines/"},
    {"every built-in test", "list"},
    {"one group of them", "list async"},
    {"join the shards of a sweep", "merge shard-1.db shard-2.db -o night.db"},
    {"what does the memory model allow?", "model MP"},
    {"why is it forbidden?", "model MP+release+acquire --explain --dot why.dot"},
    {"the cheapest grid barrier that is still right", "optimize GridCounterFlag+fenced"},
    {"run a stored result again", "replay night.db 1042"},
    {"one HTML page", "report night.db -o night.html"},
    {"a wait after the barrier, beside its correct twin", "run MP+cp.async+barrier-wait"},
    {"the same with no GPU", "run MP+cp.async+barrier-wait --backend sim"},
    {"fail if a test's own condition is broken", "run tests/ --seconds 0.5 --expect holds"},
    {"the built-in tests on every GPU", "sweep --db night.db"},
    {"generated tests, within an hour", "sweep --db night.db --family cycles:20000 --budget 1h"},
});

}  // namespace

std::vector<Example> examples_of(std::string_view command) {
  std::vector<Example> found;
  for (const Example& example : kExamples) {
    if (example.words.substr(0, example.words.find(' ')) == command) found.push_back(example);
  }
  return found;
}

}  // namespace fenceline::cli
