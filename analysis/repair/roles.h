// What an instruction does for synchronization, as far as the search for a repair cares.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::repair {

using Roles = std::uint32_t;

enum RoleBit : Roles {
  kAccess = 1U << 0,
  kStrongRead = 1U << 1,
  kStrongWrite = 1U << 2,
  kAsyncOperation = 1U << 3,
  kCopyCommit = 1U << 4,
  kCopyWait = 1U << 5,
  kBulkCommit = 1U << 6,
  kBulkWait = 1U << 7,
  kWgmmaCommit = 1U << 8,
  kWgmmaWait = 1U << 9,
  kWgmmaFence = 1U << 10,
  kBarrier = 1U << 11,
  kWarpSync = 1U << 12,
  kClusterBarrier = 1U << 13,
  kFence = 1U << 14,
  kProxyFence = 1U << 15,
  kMbarrierInit = 1U << 16,
  kMbarrierArrive = 1U << 17,
  kMbarrierExpect = 1U << 18,
  kMbarrierWait = 1U << 19,
  kGridWait = 1U << 20,
  kControl = 1U << 21,  // an exit, or the end of a loop
  kTensorWait = 1U << 28,
  kTensorCommit = 1U << 29,
  kTensorFence = 1U << 30,
};

// What hands a thread's earlier work to other threads.
inline constexpr Roles kPublishes = kBarrier | kWarpSync | kClusterBarrier | kMbarrierArrive | kStrongWrite;
inline constexpr Roles kWork = kAccess | kAsyncOperation;

Roles roles_of(std::string_view opcode);

// The opcode with that order ("acquire") or scope ("gpu"), or unchanged if it cannot have it or has a stronger one.
std::string with_order(std::string_view opcode, std::string_view order);
std::string with_scope(std::string_view opcode, std::string_view scope);

// As written, or else the instruction's default. Empty for a weak access.
std::string_view order_of(std::string_view opcode);
std::string_view scope_of(std::string_view opcode);

}  // namespace fenceline::repair
