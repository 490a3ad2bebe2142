// Which of a recorded process's addresses are multimem ones, and the memory on each GPU that they stand for.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "analysis/recorded/allocations.h"

namespace fenceline::recorded {

class Multicasts {
 public:
  void note(const recording::Action& action);

  // Where each GPU's copy starts. Nothing for ordinary memory, and empty if not all of them can be told.
  std::optional<std::vector<Address>> copies_of(const Allocation& allocation) const;

 private:
  struct Object;
  struct Binding {
    recording::BindMulticast call;
    const Object* memory = nullptr;
  };
  // What a handle stands for.
  struct Object {
    std::uint32_t gpus = 0;
    std::vector<Binding> bindings;
    std::optional<recording::MapMemory> last_mapping;
  };
  struct Mapping {
    recording::MapMemory call;
    const Object* object = nullptr;
  };

  Object& object_of(recording::Handle handle);

  std::deque<Object> objects_;
  std::map<recording::Handle, Object*> by_handle_;
  std::map<Address, Mapping> mappings_;
};

}  // namespace fenceline::recorded
