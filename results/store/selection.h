// Part of a store: some of its sweeps, on some of its devices.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "results/store/store.h"

namespace fenceline::results {

struct Selector {
  std::filesystem::path file;
  // A name; "latest"; "previous", for all that came before the latest; or empty, for all.
  std::string sweep;
  std::string device;  // part of a device's label, in any case
};

// "FILE" or "FILE@SWEEP". A file's own name may contain '@'.
Selector parse_selector(const std::string& argument);

struct Selection {
  std::map<Id, StoredSweep> sweeps;
  std::map<Id, StoredDevice> devices;

  bool has(Id sweep, Id device) const { return sweeps.contains(sweep) && devices.contains(device); }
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
