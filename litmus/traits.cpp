#include "litmus/traits.h"

namespace fenceline::litmus {
namespace {

constexpr unsigned kReads = 1;
constexpr unsigned kWrites = 2;
constexpr unsigned kAsynchronous = 4;
constexpr unsigned kWaits = 8;
constexpr unsigned kJumps = 16;
constexpr unsigned kAsyncProxy = 32;

constexpr Traits traits_row(int identity, Group group, unsigned does = 0) {
  return {.identity = identity,
          .group = group,
          .reads = (does & kReads) != 0,
          .writes = (does & kWrites) != 0,
          .asynchronous = (does & kAsynchronous) != 0,
          .waits = (does & kWaits) != 0,
          .jumps = (does & kJumps) != 0,
          .proxy = (does & kAsyncProxy) != 0 ? Proxy::Async : Proxy::Generic};
}

}  // namespace

Traits traits_of(Op op) {
  switch (op) {
    case Op::Load: return traits_row(0, Group::Access, kReads);
    case Op::Store: return traits_row(1, Group::Access, kWrites);
    case Op::Atomic: return traits_row(2, Group::Access, kReads | kWrites);
    case Op::Reduction: return traits_row(3, Group::Access, kReads | kWrites);
    case Op::Fence: return traits_row(4, Group::Fence);
    case Op::ProxyFence: return traits_row(5, Group::Fence);
    case Op::Move: return traits_row(6, Group::Local);
    case Op::Arithmetic: return traits_row(7, Group::Local);
    case Op::Label: return traits_row(8, Group::Local);
    case Op::Branch: return traits_row(9, Group::Local, kJumps);
    case Op::Goto: return traits_row(10, Group::Local, kJumps);
    case Op::BarrierSync: return traits_row(11, Group::Barrier, kWaits);
    case Op::BarrierArrive: return traits_row(12, Group::Barrier);
    case Op::WarpSync: return traits_row(13, Group::Barrier, kWaits);
    case Op::ClusterArrive: return traits_row(14, Group::Barrier);
    case Op::ClusterWait: return traits_row(15, Group::Barrier, kWaits);
    case Op::CpAsync: return traits_row(16, Group::CpAsync, kWrites | kAsynchronous);
    case Op::CpAsyncCommit: return traits_row(17, Group::CpAsync);
    case Op::CpAsyncWaitGroup: return traits_row(18, Group::CpAsync, kWaits);
    case Op::CpAsyncWaitAll: return traits_row(19, Group::CpAsync, kWaits);
    case Op::CpAsyncArrive: return traits_row(20, Group::CpAsync, kAsynchronous);
    case Op::MbarrierArrive: return traits_row(21, Group::Mbarrier);
    case Op::MbarrierArriveExpectTx: return traits_row(22, Group::Mbarrier);
    case Op::MbarrierExpectTx: return traits_row(23, Group::Mbarrier);
    case Op::MbarrierWait: return traits_row(24, Group::Mbarrier, kWaits);
    case Op::BulkCopy: return traits_row(25, Group::Bulk, kWrites | kAsynchronous | kAsyncProxy);
    case Op::BulkReduce: return traits_row(26, Group::Bulk, kReads | kWrites | kAsynchronous | kAsyncProxy);
    case Op::BulkCommit: return traits_row(27, Group::Bulk);
    case Op::BulkWaitGroup: return traits_row(28, Group::Bulk, kWaits);
    case Op::StoreAsync: return traits_row(47, Group::Remote, kWrites | kAsynchronous);
    case Op::ReduceAsync: return traits_row(48, Group::Remote, kReads | kWrites | kAsynchronous);
    case Op::Wgmma: return traits_row(29, Group::Wgmma, kReads | kAsynchronous | kAsyncProxy);
    case Op::WgmmaCommit: return traits_row(30, Group::Wgmma);
    case Op::WgmmaWaitGroup: return traits_row(31, Group::Wgmma, kWaits);
    case Op::TmemLoad: return traits_row(49, Group::Tcgen05, kReads | kAsynchronous);
    case Op::TmemStore: return traits_row(50, Group::Tcgen05, kWrites | kAsynchronous);
    case Op::TmemCopy: return traits_row(51, Group::Tcgen05, kWrites | kAsynchronous | kAsyncProxy);
    case Op::TmemMma: return traits_row(52, Group::Tcgen05, kReads | kWrites | kAsynchronous | kAsyncProxy);
    case Op::TmemShift: return traits_row(53, Group::Tcgen05, kReads | kWrites | kAsynchronous);
    case Op::TmemWaitLoad: return traits_row(54, Group::Tcgen05, kWaits);
    case Op::TmemWaitStore: return traits_row(55, Group::Tcgen05, kWaits);
    case Op::TmemCommit: return traits_row(56, Group::Tcgen05, kAsynchronous);
    case Op::TmemFenceBefore: return traits_row(57, Group::Tcgen05);
    case Op::TmemFenceAfter: return traits_row(58, Group::Tcgen05);
    case Op::LaunchDependents: return traits_row(32, Group::Grid);
    case Op::GridWait: return traits_row(33, Group::Grid, kWaits);
    case Op::Launch: return traits_row(34, Group::HostCall, kAsynchronous);
    case Op::Memcpy: return traits_row(35, Group::HostCall, kWrites | kAsynchronous | kWaits);
    case Op::MemcpyAsync: return traits_row(36, Group::HostCall, kWrites | kAsynchronous);
    case Op::Memset: return traits_row(37, Group::HostCall, kWrites | kAsynchronous);
    case Op::MemsetAsync: return traits_row(38, Group::HostCall, kWrites | kAsynchronous);
    case Op::MallocAsync: return traits_row(39, Group::HostCall, kAsynchronous);
    case Op::FreeAsync: return traits_row(40, Group::HostCall, kAsynchronous);
    case Op::StreamSync: return traits_row(41, Group::HostCall, kWaits);
    case Op::StreamWait: return traits_row(42, Group::HostCall);
    case Op::EventRecord: return traits_row(43, Group::HostCall);
    case Op::EventSync: return traits_row(44, Group::HostCall, kWaits);
    case Op::DeviceSync: return traits_row(45, Group::HostCall, kWaits);
    case Op::HandleBind: return traits_row(46, Group::HostCall);
  }
  return {};
}

}  // namespace fenceline::litmus
