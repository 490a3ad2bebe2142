// Part of a store: some of its sweeps, on some of its devices.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "results/store/store.h"

namespace fenceline::results {

struct Selector {
  std::filesystem::path file;
  // A name; "latest"; "previous", for all that came before the latest; or empty, for all.
  std::string sweep;
  std::string device;  // part of a device's label, in any case
  // The same for devices to leave out, unless no other is left.
  std::string rival_device;
};

// "FILE" or "FILE@SWEEP". A file's own name may contain '@'.
Selector parse_selector(const std::string& argument);

// A GPU, whichever its driver. Under an assembler of the user's choice it counts as another.
struct Gpu {
  std::string name;
  int number = 0;
  std::string assembler;

  auto operator<=>(const Gpu&) const = default;
};

struct Selection {
  std::map<Id, StoredSweep> sweeps;
  std::map<Id, StoredDevice> devices;

  bool has(Id sweep, Id device) const { return sweeps.contains(sweep) && devices.contains(device); }
  // Lists the GPUs, and gives each device's place in the list.
  std::map<Id, int> number_gpus(std::vector<Gpu>& gpus) const;
};

// Throws InputError, with the choices, for a sweep or device that the store lacks.
Selection select(const Store& store, const Selector& selector);

// One for each test of the store, by id; equal, even between stores, for tests with one name and one hash.
class TestKeys {
 public:
  explicit TestKeys(const Store& store);

  std::uint64_t operator()(Id test) const;

 private:
  const Store& store_;
  std::vector<std::pair<Id, std::uint64_t>> keys_;
};

}  // namespace fenceline::results
