#include "analysis/diagnose/finding.h"

#include <algorithm>
#include <array>

namespace fenceline::diagnose {
namespace {

constexpr auto kKindTable = std::to_array<KindInfo>({
    {Kind::WaitAfterBarrier, "wait-after-barrier",
     "A copy is waited for only after the barrier that should publish it"},
    {Kind::MissingWait, "missing-wait", "Data is read with no wait for the copy that writes it"},
    {Kind::WrongWaitCount, "wrong-wait-count", "A wait_group leaves pending the group that is needed"},
    {Kind::MissingCommit, "missing-commit", "A wait_group cannot cover an operation that is not yet committed"},
    {Kind::StageRefilled, "stage-refilled", "A copy overwrites bytes that other threads may still be reading"},
    {Kind::CopyInFlight, "copy-in-flight", "Bytes are overwritten while a copy to or from them is in flight"},
    {Kind::MissingBarrier, "missing-barrier", "No barrier separates conflicting accesses of one block or cluster"},
    {Kind::MissingWarpSync, "missing-warp-sync", "No __syncwarp separates conflicting accesses of one warp"},
    {Kind::MissingRelease, "missing-release", "The write that signals does not release what precedes it"},
    {Kind::MissingAcquire, "missing-acquire", "The read that sees a signal does not acquire what it announces"},
    {Kind::NarrowScope, "narrow-scope", "The scope of an atomic, a fence or an arrival leaves out the other thread"},
    {Kind::DataRace, "data-race", "Nothing orders two conflicting accesses"},
    {Kind::DivergentBarrier, "divergent-barrier", "Only some of the threads that must reach a barrier do"},
    {Kind::Deadlock, "deadlock", "Some thread waits for ever"},
    {Kind::BarrierMisuse, "barrier-misuse",
     "The warps at a barrier disagree on its count or form, or two groups share it"},
    {Kind::NotResident, "not-resident", "Blocks wait for blocks that the GPU has no room to start"},
    {Kind::RegisterPool, "register-pool", "A setmaxnreg asks for registers that the block does not have"},
    {Kind::WrongParity, "wrong-parity", "An mbarrier wait names the wrong phase"},
    {Kind::WrongExpectedBytes, "wrong-expected-bytes", "An mbarrier expects other bytes than are copied"},
    {Kind::MbarrierMisuse, "mbarrier-misuse", "An mbarrier is used uninitialized, or gets too many arrivals"},
    {Kind::StageReleasedEarly, "stage-released-early",
     "A tile is overwritten before the wgmma or tcgen05 that reads it is known to be done"},
    {Kind::SourceReused, "source-reused", "The source of a bulk copy is overwritten before it is known to be read"},
    {Kind::PublishedEarly, "published-early", "The result of a bulk store is used after only wait_group.read"},
    {Kind::MissingProxyFence, "missing-proxy-fence",
     "No fence.proxy.async separates a generic access from an async one"},
    {Kind::MissingTensorMapFence, "missing-tensor-map-fence",
     "A tensor map in global memory is used without its release or acquire"},
    {Kind::RegistersInFlight, "registers-in-flight", "A register of a wgmma is touched before the wait for it"},
    {Kind::MissingWgmmaFence, "missing-wgmma-fence", "No wgmma.fence separates a register's last use from the wgmma"},
    {Kind::EarlyExit, "early-exit", "A block can exit while its shared memory is still in use"},
    {Kind::MissingGridWait, "missing-grid-wait",
     "A dependent kernel touches its predecessor's data before griddepcontrol.wait"},
    {Kind::TensorMemoryMisuse, "tensor-memory-misuse",
     "Tensor memory is allocated, addressed or freed against its rules"},
    {Kind::MissingThreadSyncFence, "missing-thread-sync-fence",
     "No tcgen05.fence lies around the synchronization of two tcgen05 operations"},
    {Kind::CancelMisuse, "cancel-misuse",
     "A request to cancel a cluster has failed, and the kernel goes on as if it had not"},
    {Kind::BufferReused, "buffer-reused", "The host reuses a buffer that a copy or a kernel may still be using"},
    {Kind::UnfinishedCopy, "unfinished-copy", "Data is used while a copy that has returned may still be running"},
    {Kind::MissingStreamOrder, "missing-stream-order", "Nothing orders conflicting work in two streams"},
    {Kind::WrongStream, "wrong-stream", "Work may run in a stream that another host thread chose"},
    {Kind::OutsideAllocation, "outside-allocation", "Memory is used before its allocation or after its release"},
    {Kind::InvalidAccess, "invalid-access", "An address is misaligned or lies outside its memory"},
    {Kind::UnwrittenRead, "unwritten-read", "The result depends on unwritten shared memory, or on an absent lane"},
    {Kind::SameValueStores, "same-value-stores", "Unordered stores write values that are equal by construction"},
});

}  // namespace

std::span<const KindInfo> all_kinds() { return kKindTable; }

std::string_view to_string(Kind kind) { return std::ranges::find(kKindTable, kind, &KindInfo::kind)->name; }

std::string Site::brief() const {
  const std::string& file = position().file;
  return file.substr(file.find_last_of('/') + 1) + ":" + std::to_string(position().line);
}

const Site& Finding::headline() const {
  const Site* cause = related_site(Role::Cause);
  return cause != nullptr ? *cause : second ? second->site : first.site;
}

const Site* Finding::related_site(Role role) const {
  const auto entry = std::ranges::find(related, role, &RelatedSite::role);
  return entry == related.end() ? nullptr : &entry->site;
}

}  // namespace fenceline::diagnose
