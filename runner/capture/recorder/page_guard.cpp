#include "runner/capture/recorder/page_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace fenceline::runner::capture {
namespace {

Range pages_of(const Range& bytes) {
  const recording::Address page = getpagesize();
  return {bytes.lower() / page * page, (bytes.upper() + page - 1) / page * page};
}

Ranges pages_of(const Ranges& bytes) {
  Ranges pages;
  for (const Range& range : bytes) pages += pages_of(range);
  return pages;
}

void protect_pages(const Ranges& pages, int rights) {
  for (const Range& range : pages) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    mprotect(reinterpret_cast<void*>(range.lower()), range.upper() - range.lower(), rights);
  }
}

}  // namespace

void PageGuard::watch(Ranges used, Ranges written) {
  used_ = std::move(used);
  written_ = std::move(written);
  apply();
}

Ranges PageGuard::watched_part(const recording::HostAccess& access) const {
  return (access.writes ? used_ : written_) & Range(access.address, access.address + access.bytes);
}

void PageGuard::open(std::uint32_t opener, Range bytes) {
  opened_.emplace(opener, pages_of(bytes));
  apply();
}

void PageGuard::close(std::uint32_t opener) {
  if (opened_.erase(opener) != 0) apply();
}

void PageGuard::apply() {
  Ranges unwritable = pages_of(used_);
  Ranges unreadable = pages_of(written_);
  for (const auto& [opener, pages] : opened_) {
    unwritable -= pages;
    unreadable -= pages;
  }
  protect_pages(unwritable_ - unwritable, PROT_READ | PROT_WRITE);
  protect_pages((unwritable - unreadable) - (unwritable_ - unreadable_), PROT_READ);
  protect_pages(unreadable - unreadable_, PROT_NONE);
  unwritable_ = std::move(unwritable);
  unreadable_ = std::move(unreadable);
  ++changes_;
}

}  // namespace fenceline::runner::capture
