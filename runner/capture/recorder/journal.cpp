#include "runner/capture/recorder/journal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <utility>
#include <vector>

#include "support/text.h"

namespace fenceline::runner::capture {
namespace {

template <typename Work>
auto or_end_program(const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "fenceline: %s\n", error.what());
    _exit(EXIT_FAILURE);
  }
}

}  // namespace

Journal::Journal(const char* folder) {
  or_end_program([&] { writer_.emplace(folder); });
}

void Journal::write(const recording::Call& call) {
  write_accesses();
  or_end_program([&] { writer_->write(call); });
}

recording::Blob Journal::store(std::string_view bytes, bool is_ptx) {
  return or_end_program([&] { return is_ptx ? writer_->store_ptx(bytes) : writer_->store_contents(bytes); });
}

const recording::Frame& Journal::frame(std::uintptr_t address) {
  const auto [known, is_new] = frames_.try_emplace(address);
  if (is_new) known->second = frame_at(address);
  return known->second;
}

std::uint32_t Journal::site_of(const CallStack& stack) {
  const auto [known, is_new] = sites_.try_emplace(stack);
  if (!is_new) return known->second;
  std::vector<recording::Frame> frames;
  for (const std::uintptr_t address : stack) {
    if (!frame(address).object.empty() && !is_of_cuda(frame(address))) frames.push_back(frame(address));
  }
  return known->second = or_end_program([&] { return writer_->site(frames); });
}

bool Journal::add_access(std::uintptr_t instruction, const recording::HostAccess& access, std::uint32_t thread) {
  const auto key = std::tuple(instruction, thread, access.function, access.writes);
  if (const auto known = accesses_.find(key); known != accesses_.end()) {
    known->second.bytes += Range(access.address, access.address + access.bytes);
    return true;
  }
  const CallStack stack = call_stack();
  const auto is_of_driver = [&](std::uintptr_t address) { return contains(frame(address).object, "/libcuda.so"); };
  if (access.function == 0 && std::ranges::any_of(stack, is_of_driver)) return false;
  const std::uint32_t site = accesses_[key].site = site_of(stack);
  or_end_program([&] { writer_->write({.action = access, .thread = thread, .site = site}); });
  return true;
}

void Journal::write_accesses() {
  for (const auto& [key, accesses] : std::exchange(accesses_, {})) {
    for (const Range& range : accesses.bytes) {
      const recording::HostAccess access{range.lower(), range.upper() - range.lower(), std::get<3>(key),
                                         std::get<2>(key)};
      const recording::Call call{.action = access, .thread = std::get<1>(key), .site = accesses.site};
      or_end_program([&] { writer_->write(call); });
    }
  }
}

}  // namespace fenceline::runner::capture
