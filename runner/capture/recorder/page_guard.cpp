#include "runner/capture/recorder/page_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <limits>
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
  apply({0, std::numeric_limits<recording::Address>::max()});
}

void PageGuard::watch_also(Range bytes, bool is_written) {
  used_ += bytes;
  if (is_written) written_ += bytes;
  apply(pages_of(bytes));
}

Ranges PageGuard::watched_part(const recording::HostAccess& access) const {
  return part_within(access.writes ? used_ : written_, {access.address, access.address + access.bytes});
}

void PageGuard::open(std::uint32_t opener, Range bytes) { apply(opened_.emplace(opener, pages_of(bytes))->second); }

void PageGuard::close(std::uint32_t opener) {
  while (const auto opening = opened_.extract(opener)) apply(opening.mapped());
}

void PageGuard::apply(const Range& pages) {
  Ranges unwritable = pages_of(part_within(used_, pages));
  Ranges unreadable = pages_of(part_within(written_, pages));
  for (const auto& [opener, open_pages] : opened_) {
    unwritable -= open_pages;
    unreadable -= open_pages;
  }
  const Ranges was_unwritable = part_within(unwritable_, pages);
  const Ranges was_unreadable = part_within(unreadable_, pages);
  protect_pages(was_unwritable - unwritable, PROT_READ | PROT_WRITE);
  protect_pages((unwritable - unreadable) - (was_unwritable - was_unreadable), PROT_READ);
  protect_pages(unreadable - was_unreadable, PROT_NONE);
  (unwritable_ -= pages) += unwritable;
  (unreadable_ -= pages) += unreadable;
  ++changes_;
}

}  // namespace fenceline::runner::capture
