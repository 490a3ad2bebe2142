// The launches of a recorded process, each with the allocations that it can reach.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/interpreter/tensor_map.h"
#include "analysis/recorded/allocations.h"
#include "analysis/recorded/kernel_code.h"
#include "analysis/recorded/multicasts.h"

namespace fenceline::recorded {

// What a blob of contents holds that is more than data.
struct Scan {
  std::uint64_t bytes = 0;
  std::vector<Address> pointers;                                // one of each neighbourhood
  std::map<std::uint64_t, interpreter::TensorMap> tensor_maps;  // by offset
};

struct Reach {
  const Allocation* allocation = nullptr;
  Address anchor = 0;        // the lowest of the parameters that point into it, or else its start
  bool is_indirect = false;  // a pointer in memory leads to it
  bool is_variable = false;  // the kernel names it
  // If it is a multimem address: each GPU's copy, as an allocation and an offset.
  std::vector<std::pair<const Allocation*, std::uint64_t>> copies;
};

struct Launched {
  int operation = 0;
  int device = 0;
  recording::Device gpu;
  const KernelCode* code = nullptr;
  bool is_left_out = false;         // by the user's choice
  recording::Launch call;           // its parameters are one string, with tensor maps as the interpreter has them
  bool has_unknown_copies = false;  // of a multimem address that it reaches
  std::vector<const Scan*> scans;   // by `call.contents`
  std::vector<Reach> reach;
  interpreter::ParameterPointers pointers;  // into `reach`
  const interpreter::Influence* influence = nullptr;

  bool can_be_checked() const { return code->module != nullptr; }
  // Whether the contents of what it reaches there can change its verdict.
  bool is_steered_by(std::size_t reached, bool has_peers) const;
  bool lacks_steering_contents(std::size_t reached) const;
};

class Launches {
 public:
  using IsWanted = std::function<bool(const std::string& kernel)>;
  Launches(std::filesystem::path folder, IsWanted is_wanted);

  // For the calls that are no work.
  void note(const recording::Call& call);
  // It does not move. Throws InputError if the recording is damaged.
  const Launched& add(recording::Launch call, int operation, int device, const Allocations& allocations);
  const std::deque<Launched>& all() const { return all_; }
  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::map<std::uint64_t, interpreter::TensorMap> tensor_maps_in(std::string_view bytes, Address address) const;
  const Scan& scan(const recording::Contents& contents, const Allocations& allocations);
  void find_reach(Launched& launch, const Allocations& allocations);

  std::filesystem::path folder_;
  IsWanted is_wanted_;
  KernelCodes codes_;
  std::map<std::string, bool> wanted_;
  std::map<int, recording::Device> gpus_;
  std::unordered_map<std::string, interpreter::TensorMap> tensor_maps_;  // by what the driver made of them
  std::map<recording::Blob, Scan> scans_;
  std::deque<Launched> all_;
  Multicasts multicasts_;
};

}  // namespace fenceline::recorded
