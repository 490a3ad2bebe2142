#include "runner/sim/sim_device.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "analysis/interpreter/binding.h"
#include "analysis/interpreter/failure.h"
#include "analysis/interpreter/run.h"
#include "analysis/ptx/reader.h"
#include "support/random.h"
#include "support/unsupported.h"

namespace fenceline::runner {
namespace {

constexpr int kSimulatedMultiprocessors = 8;
constexpr std::size_t kSimulatedResidentThreads = 32768;
constexpr std::size_t kSimulatedMemoryBytes = std::size_t{1} << 30;
const interpreter::Limits kLaunchLimits{.steps = 200'000'000, .memory_bytes = std::uint64_t{4} << 30};

// Each launch has a temper of its own: some outcomes need quick switches, and others a thread that runs far ahead.
interpreter::Schedule random_schedule(Random& random, std::size_t resident_clusters) {
  using Landing = interpreter::Schedule::Landing;
  return {.turns = interpreter::Schedule::Turns::Random,
          .landing = random.pick({Landing::Random, Landing::Random, Landing::Late}),
          .seed = random.next(),
          .switch_odds = random.pick({1U, 1U, 2U, 4U}),
          .resident_clusters = static_cast<std::uint32_t>(std::max<std::size_t>(resident_clusters, 1)),
          .simulates = true};
}

void throw_unless_finished(const interpreter::Program& program, const interpreter::Outcome& outcome) {
  const std::optional<interpreter::Failure> failure = interpreter::failure_of(program, outcome);
  if (!failure) return;
  if (failure->kind == interpreter::Failure::Kind::NotFollowed)
    throw Unsupported("the simulator cannot run it: " + failure->message);
  throw DeviceFault("in the simulator, " + failure->message);
}

class SimulatedModule final : public Module {
 public:
  SimulatedModule(const std::string& text, interpreter::Memory& memory, std::uint64_t seed)
      : module_(ptx::read_module(text, "the kernel's PTX")),
        memory_(memory),
        random_(seed),
        variables_(interpreter::load_variables(module_, memory)) {}

  ~SimulatedModule() override {
    for (const interpreter::Place address : variables_) {
      if (address != 0) memory_.remove_region(interpreter::region_of(address));
    }
  }

  void launch(const std::string& kernel, const LaunchShape& shape, const Arguments& arguments) override {
    const interpreter::Program& program = program_of(kernel);
    interpreter::Launch launch{.grid = shape.grid, .block = shape.block, .shared_bytes = shape.shared_bytes};
    if (shape.cluster.count() > 1) launch.cluster = shape.cluster;
    for (const std::vector<std::byte>& bytes : arguments)
      launch.arguments.push_back({std::to_string(launch.arguments.size()), std::nullopt, bytes});
    const LaunchShape full = interpreter::shape_of(program, launch);
    interpreter::Buffers(memory_).set_parameters(program, interpreter::bind_arguments(*program.kernel, launch));
    const interpreter::Schedule schedule =
        random_schedule(random_, resident_blocks(kernel, full) / full.cluster.count());
    throw_unless_finished(program, interpreter::run(program, full, memory_, schedule, kLaunchLimits));
  }

  std::size_t resident_blocks(const std::string& kernel, const LaunchShape& shape) override {
    if (program_of(kernel).static_shared_bytes + std::uint64_t{shape.shared_bytes} > interpreter::kMostSharedBytes ||
        shape.block.count() > 1024)
      return 0;
    return kSimulatedResidentThreads / std::max<std::size_t>(shape.block.count(), interpreter::kWarpSize);
  }

 private:
  const interpreter::Program& program_of(const std::string& kernel) {
    if (const auto known = programs_.find(kernel); known != programs_.end()) return known->second;
    return programs_.emplace(kernel, interpreter::link(module_, module_.kernel(kernel), variables_)).first->second;
  }

  ptx::Module module_;
  interpreter::Memory& memory_;
  Random random_;  // its own, so that what ran earlier on the device changes no schedule
  std::vector<interpreter::Place> variables_;
  std::map<std::string, interpreter::Program> programs_;
};

class SimulatedBuffer final : public Buffer {
 public:
  SimulatedBuffer(interpreter::Memory& memory, std::size_t bytes)
      : memory_(memory), address_(memory.add_region({.name = "a buffer", .bytes = bytes})) {}
  ~SimulatedBuffer() override { memory_.remove_region(interpreter::region_of(address_)); }

  DeviceAddress address() const override { return address_; }

 private:
  interpreter::Memory& memory_;
  DeviceAddress address_;
};

// Work is done as it is queued.
class SimulatedDevice final : public Device {
 public:
  explicit SimulatedDevice(std::uint64_t seed) : seed_(seed) {}

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<Module> load(const std::string& ptx) override {
    return std::make_unique<SimulatedModule>(ptx, memory_, seed_);
  }
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<SimulatedBuffer>(memory_, bytes);
  }

  void fill(DeviceAddress to, std::uint32_t word, std::size_t words) override {
    // Pages that were never written read as zero, and cost nothing.
    if (word == 0) return memory_.zero(to, words * sizeof word, 0);
    const std::vector<std::uint32_t> pattern(words, word);
    upload(to, std::as_bytes(std::span(pattern)));
  }

  void upload(DeviceAddress to, std::span<const std::byte> from) override { memory_.write(to, from, 0); }

  void download(std::span<std::byte> to, DeviceAddress from) override {
    if (interpreter::is_unknown(memory_.read(from, to)))
      throw Unsupported("the simulator cannot run it: its output holds a result that is not computed");
  }

  void synchronize() override {}

 private:
  DeviceInfo info_{.backend = Backend::Sim,
                   .name = "the simulator",
                   .driver = "none",
                   .arch = 90,
                   .ptx_version = 90,
                   .multiprocessors = kSimulatedMultiprocessors,
                   .memory_bytes = kSimulatedMemoryBytes,
                   .shared_bytes_per_block = interpreter::kMostSharedBytes,
                   .arch_name = "sm_90"};
  interpreter::Memory memory_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Device> open_simulated_device(std::uint64_t seed) { return std::make_unique<SimulatedDevice>(seed); }

}  // namespace fenceline::runner
