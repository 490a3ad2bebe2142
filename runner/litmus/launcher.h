// Turns settings into launches of one test's harness, and the device's counters into a histogram.
#pragma once

#include <map>
#include <memory>

#include "runner/litmus/arena.h"
#include "runner/litmus/prepared_test.h"

namespace fenceline::runner {

// Device memory that serves one test after another.
struct Workspace {
  explicit Workspace(Device& device);

  Device& device;
  Arena arena;  // split evenly among a test's global locations
  std::size_t result_bytes;
  std::unique_ptr<Buffer> results;
  std::unique_ptr<Buffer> scratch;
  std::size_t counter_bytes = 0;
  std::unique_ptr<Buffer> counters;                        // the histogram, the strays, then the rendezvous counter
  std::unique_ptr<Mirrors> mirrors;                        // once a test has needed them
  std::map<std::string, std::shared_ptr<Module>> tallies;  // the latest, by their PTX
};

class Launcher {
 public:
  Launcher(Workspace& workspace, const PreparedTest& prepared, std::uint64_t seed);

  std::uint64_t launch_instances(const Settings& settings) const;
  // Loads the settings' variant, if they pass every other test.
  bool fits(const Settings& settings);
  Measurement sample(const Settings& settings, double seconds, std::uint64_t instances);

 private:
  struct Compiled {
    harness::Harness harness;
    std::shared_ptr<Module> module;
    std::shared_ptr<Module> tally;
    std::map<std::uint32_t, std::size_t> resident_blocks;  // by threads in a block
  };
  // A global location's share of its home. A warm location stays at its start, and a cold one moves on with every
  // launch.
  struct Region {
    int location = 0;
    DeviceAddress start = 0;
    std::size_t bytes = 0;
    std::size_t next_cold = 0;
  };
  using Values = std::map<std::string, std::uint64_t>;

  void settle_in(harness::Home home, DeviceAddress start, std::size_t bytes, std::size_t alignment);
  bool is_in_arena(const Region& region) const;
  void fill(const Region& region);
  void set_up_proxies();
  Compiled& compiled(const harness::Variant& variant);
  std::vector<int> shifts_of(const Settings& settings) const;
  LaunchShape shape_of(const Settings& settings) const;
  std::size_t stride_of(const Settings& settings, const Region& region) const;
  std::size_t result_bytes_of(const Settings& settings) const;
  Values first_values(const Settings& settings) const;
  bool counts_rounds(const Settings& settings) const;
  LaunchShape tally_shape_of(const Settings& settings) const;
  int launches_for_a_tally(const Settings& settings) const;
  Values place_locations(const Settings& settings);
  void read_counters(Measurement& measurement, std::uint64_t launched);

  Workspace& workspace_;
  const PreparedTest& prepared_;
  const litmus::Test& test_;
  const harness::Layout& layout_;
  const harness::OutcomeCoding& coding_;
  const Knobs& knobs_;
  Random random_;
  Random random_places_;
  std::vector<Region> regions_;
  std::size_t counter_bytes_;
  Values proxy_values_;
  std::unique_ptr<Buffer> tensor_maps_;
  std::map<harness::Variant, Compiled> compiled_;
};

}  // namespace fenceline::runner
