#pragma once

#include <bit>
#include <map>
#include <memory>
#include <utility>

#include "analysis/recording/calls.h"
#include "runner/stand_in/call.h"

namespace fenceline::runner::stand_in {

using recording::Address;
using recording::Handle;

inline Address address_of(const void* pointer) { return std::bit_cast<Address>(pointer); }

// The objects of one kind that the program holds, so that a stale handle is refused.
template <typename Object>
struct Handles {
  std::map<Handle, std::shared_ptr<Object>> live;
};

template <typename Object>
Handle hand_out(std::shared_ptr<Object> object) {
  const Handle handle = address_of(object.get());
  the<Handles<Object>>().live[handle] = std::move(object);
  return handle;
}

template <typename Object>
std::shared_ptr<Object> held(Handle handle, Status otherwise = Status::InvalidHandle) {
  const auto found = the<Handles<Object>>().live.find(handle);
  require(found != the<Handles<Object>>().live.end(), otherwise);
  return found->second;
}

template <typename Object>
void take_back(Handle handle, Status otherwise = Status::InvalidHandle) {
  require(the<Handles<Object>>().live.erase(handle) != 0, otherwise);
}

}  // namespace fenceline::runner::stand_in
