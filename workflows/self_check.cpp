#include "workflows/self_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/interpreter/binding.h"
#include "litmus/library.h"
#include "runner/kernels/error_counting.h"
#include "runner/launch/launch_file.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"
#include "support/unsupported.h"

namespace fenceline::workflows {
namespace {

constexpr std::string_view kCounterBufferName = "errors";

// As the header of a generated kernel has it.
bool says_it_is_faulty(const KernelSource& source) { return contains(source.text, "// By construction it is faulty."); }

// What decides the kernel's results from outside its text: headers, files of data and Triton's metadata.
std::string outside_digest(const KernelSource& source, const GivenLaunch& given, const runner::LaunchOptions& launch) {
  std::string digests;
  const auto add = [&](std::string_view bytes) { digests += fmt::format(" {:x}", digest_of({bytes})); };
  const auto add_data = [&](const std::vector<std::byte>& data) {
    add({reinterpret_cast<const char*>(data.data()), data.size()});
  };
  if (source.is_cuda) {
    for (const KernelSource& header : own_headers(source, launch.include_folders)) add(header.text);
  } else if (const runner::LaunchOptions metadata = runner::triton_launch_beside(source.path); metadata.block) {
    add(fmt::format("{} {}", metadata.block->x, metadata.shared_bytes.value_or(0)));
  }
  if (!contains(source.text, "file=") && !contains(given.words, "file=")) return digests;
  for (const runner::LaunchArgument& argument : launch.arguments) {
    if (argument.buffer) add_data(argument.buffer->contents);
    if (const auto* bytes = std::get_if<std::vector<std::byte>>(&argument.argument.value)) add_data(*bytes);
  }
  return digests;
}

Kernel bound_kernel(const KernelSource& source, std::shared_ptr<const DeviceCode> code,
                    const runner::LaunchOptions& options) {
  Kernel kernel = prepare_kernel(source, std::move(code), options);
  interpreter::bind_arguments(kernel.code->module.kernel(kernel.launch.kernel), kernel.launch);
  return kernel;
}

// Naming the counter's buffer lets the usual rules resolve its parameter, by index or by name.
Kernel load_with_error_counter(const KernelSource& source, runner::LaunchOptions options) {
  if (!options.errors) {
    throw InputError({source.path.string()},
                     "to run a kernel, say which parameter points at its error counter, in a comment such as "
                     "'// fenceline: --block 128 --errors 2'; 'check --confirm' runs a kernel that has none");
  }
  // Without the counter first, so that a fault in another option is not blamed on this one.
  const Kernel plain = bound_kernel(source, load_device_code(source, runner::compile_options_of(options)), options);
  try {
    options.arguments.push_back(
        runner::parse_argument(fmt::format("{}=buffer:name={}", *options.errors, kCounterBufferName), {}));
    return bound_kernel(source, plain.code, options);
  } catch (const InputError&) {
    throw InputError({source.path.string()},
                     fmt::format("--errors {}: the kernel has no such pointer; give a parameter's name, or its index "
                                 "from 0",
                                 *options.errors));
  }
}

// An output that was named by mistake would read as wrong data in every run, and so as a forbidden outcome.
void require_plain_counter(const SelfCheck& check) {
  for (const checker::BufferUse& use : check.report.buffers) {
    const std::uint64_t touched = std::max(use.read_end, use.written_end);
    if (use.name != kCounterBufferName || touched <= runner::kErrorCounterBytes) continue;
    throw InputError({check.source.path.string()},
                     fmt::format("--errors must name one 32- or 64-bit counter, but the kernel touches "
                                 "{} bytes of that buffer",
                                 touched));
  }
}

void require_harmless(const checker::Report& report) {
  for (const checker::Finding& hazard : report.hazards) {
    using enum checker::Kind;
    constexpr std::array kHarmful{Deadlock, DivergentBarrier, BarrierMisuse, NotResident, RegisterPool, InvalidAccess};
    if (std::ranges::count(kHarmful, hazard.kind) == 0) continue;
    throw Unsupported(fmt::format("it would hang or fault ({}); see 'fenceline check'", to_string(hazard.kind)));
  }
}

// `check` only notes some proxy fences that production code leaves out, but the ISA then allows wrong data.
std::string_view verdict_on_wrong_data(const checker::Report& report) {
  if (std::ranges::count(report.notes, checker::Kind::MissingProxyFence, &checker::Finding::kind) > 0) return "allowed";
  if (report.verdict == checker::Verdict::Clean) return "forbidden";
  return report.verdict == checker::Verdict::Hazard ? "allowed" : "unknown";
}

std::vector<std::string> remarks_on(const checker::Report& report, std::uint64_t right, std::uint64_t wrong) {
  if (report.verdict == checker::Verdict::Hazard) return {"check finds a hazard: " + report.hazards.front().message};
  if (!report.doubts.empty()) return {"check is inconclusive: " + report.doubts.front().message};
  std::vector<std::string> remarks;
  if (right == 0) remarks.emplace_back("every run counted errors: does the kernel expect the inputs that it is given?");
  if (wrong > 0 && !report.notes.empty()) {
    remarks.emplace_back("it relies on an ordering that the ISA does not promise; see 'fenceline check --strict'");
  }
  return remarks;
}

void add_error_counts(RunRecord& record, const SelfCheck& check, const runner::Measurement& measurement) {
  const checker::Report& report = check.report;
  const std::uint64_t wrong = measurement.count([](const litmus::Outcome& seen) { return seen == runner::kWrongData; });
  const std::uint64_t right = measurement.instances() - wrong;
  const std::string_view verdict = verdict_on_wrong_data(report);
  record["outcomes"].push_back(
      {{"values", {{"wrong", 0}}}, {"count", right}, {"verdict", "allowed"}, {"matches", false}});
  if (wrong > 0 || verdict == "allowed") {
    record["outcomes"].push_back(
        {{"values", {{"wrong", 1}}}, {"count", wrong}, {"verdict", verdict}, {"matches", true}});
  }
  record["matched"] = wrong;
  record["forbidden"] = verdict == "forbidden" ? wrong : 0;
  record["unknown"] = verdict == "unknown" ? wrong : 0;
  record["sought"] = wrong;
  record["holds"] = wrong == 0;
  record["notes"] = remarks_on(report, right, wrong);
  if (wrong == 0 || verdict == "forbidden") return;
  record["notes"].push_back(says_it_is_faulty(check.source)
                                ? "wrong data is expected: the kernel is faulty by construction"
                                : "the kernel counted wrong data, which is a finding");
}

// "NVRTC 13.0.88", from the comment that opens the PTX: "Cuda compilation tools, release 13.0, V13.0.88".
std::string compiler_of(const DeviceCode& code) {
  std::string name = code.compiler == runner::CudaCompiler::Nvrtc ? "NVRTC" : "nvcc";
  const std::size_t mark = code.ptx.find(", V", code.ptx.find("Cuda compilation tools"));
  if (mark == std::string::npos) return name;
  return name + " " + code.ptx.substr(mark + 3, code.ptx.find('\n', mark) - mark - 3);
}

void add_check_verdict(RunRecord& record, const SelfCheck& check) {
  record["file"] = check.source.path.string();
  record["hash"] = check.hash;
  if (!check.given_words.empty()) record["launch"] = check.given_words;
  if (check.source.is_cuda) record["compiler"] = compiler_of(*check.kernel.code);
  record["condition"] = "~exists (wrong == 1)";
  record["sought_verdict"] = verdict_on_wrong_data(check.report);
  record["known_faulty"] = says_it_is_faulty(check.source);
  record["verdict"] = to_string(check.report.verdict);
  record["hazards"] = RunRecord::array();
  for (const checker::Finding& hazard : check.report.hazards) {
    record["hazards"].push_back(
        {{"kind", to_string(hazard.kind)}, {"message", hazard.message}, {"repair", hazard.repair}});
  }
}

// A file that cannot be read is kept, so that it is reported.
bool may_name_counter(const std::filesystem::path& path) try {
  return contains(read_kernel_source(path).text, "--errors");
} catch (const InputError&) {
  return true;
}

}  // namespace

KernelSource generated_source(const kernels::Kernel& kernel, kernels::Language language) {
  return {kernel.name + std::string(extension_of(language)), text_of(code_of(kernel), language),
          language == kernels::Language::Cuda};
}

bool names_kernel(const std::string& input) {
  std::error_code ignored;
  return (is_cuda_file(input) || extension_of(input) == ".ptx") && !std::filesystem::is_directory(input, ignored);
}

std::vector<std::string> expand_run_input(const std::string& argument, const GivenLaunch& given) {
  if (std::error_code ignored; !std::filesystem::is_directory(argument, ignored)) return {argument};
  std::vector<std::string> inputs;
  for (const std::filesystem::path& file : files_under(argument, {".litmus", ".cu", ".ptx"})) {
    if (!names_kernel(file) || given.options.errors || may_name_counter(file)) inputs.push_back(file);
  }
  if (!inputs.empty()) return inputs;
  if (litmus::find_built_in(argument)) return {argument};
  throw InputError({argument}, "this folder has no .litmus file, and no kernel that names a counter with --errors");
}

std::vector<SelfCheck> self_checks_in(const KernelSource& source, const GivenLaunch& given) {
  const std::vector<runner::LaunchOptions> launches = launches_for(source, given.options);
  std::vector<SelfCheck> checks;
  for (const runner::LaunchOptions& options : launches) {
    const std::string number = launches.size() > 1 ? fmt::format("#{}", checks.size() + 1) : "";
    checks.push_back({.name = source.path.stem().string() + number,
                      .hash = fmt::format("{:016x}", digest_of({source.text, given.words,
                                                                number + outside_digest(source, given, options)})),
                      .source = source,
                      .given_words = given.words,
                      .launch = options});
  }
  return checks;
}

void compile_and_check(SelfCheck& check, const checker::Options& options) {
  check.kernel = load_with_error_counter(check.source, check.launch);
  check.report = check_kernel(check.kernel, options);
  check.report.executed = {};
  require_plain_counter(check);
}

std::vector<SelfCheck> prepare_self_checks(const std::filesystem::path& path, const GivenLaunch& given) {
  std::vector<SelfCheck> checks = self_checks_in(read_kernel_source(path), given);
  for (SelfCheck& check : checks) compile_and_check(check);
  return checks;
}

results::StoredTest stored_form(const SelfCheck& check) {
  return {check.name, check.hash, check.source.is_cuda ? "cu" : "ptx", check.source.text};
}

runner::Measurement measure_self_check(const SelfCheck& check, runner::Device& device, const runner::Budget& budget) {
  if (check.kernel.predecessor) throw Unsupported("a dependent launch can be checked, but not run");
  require_harmless(check.report);
  const DeviceCode& code = *check.kernel.code;
  const runner::ConcreteLaunch concrete = runner::make_concrete(code.module, check.kernel.launch, {&check.report});
  const auto counter = std::ranges::find(concrete.buffers, kCounterBufferName, &runner::ConcreteBuffer::name);
  return runner::count_errors(device, code.ptx, code.module, concrete, counter - concrete.buffers.begin(), budget);
}

RunRecord run_self_check(const SelfCheck& check, TestRunner& runner, const runner::Budget& budget) {
  const runner::Backend backend = runner.device().info().backend;
  RunRecord record = blank_record(check.name, backend);
  try {
    if (backend == runner::Backend::Hip)
      throw Unsupported("the HIP back end runs litmus tests only; use --backend cuda");
    const runner::Measurement measurement = measure_self_check(check, runner.device(), budget);
    add_measurement(record, measurement);
    add_error_counts(record, check, measurement);
  } catch (const Unsupported& reason) {
    record = blank_record(check.name, backend, "skipped", reason.what());
  }
  add_check_verdict(record, check);
  runner.add_provenance(record, check.source.path.string(), budget);
  if (record.contains("replay")) record["replay"] = record["replay"].get<std::string>() + check.given_words;
  return record;
}

}  // namespace fenceline::workflows
