// The C library's functions that hand a buffer to the kernel. Each is defined under a name of our own and exported
// under the library's, since its headers may define or rename them.
#include "runner/capture/recorder/system_calls.h"

#include <sys/socket.h>

#include <cstddef>
#include <cstdio>

#include "runner/capture/recorder/wrapping.h"

namespace fenceline::runner::capture {
namespace {

constexpr bool kFills = true;
constexpr bool kDrains = false;

template <bool Fills, typename Function, typename... Rest>
ssize_t with_buffer(Function wrapped, int file, void* data, std::size_t bytes, Rest... rest) {
  const iovec buffer{data, bytes};
  return InSystemCall({&buffer, 1}, Fills).moved(wrapped(file, data, bytes, rest...));
}

template <bool Fills, typename Function, typename... Rest>
ssize_t with_buffers(Function wrapped, int file, const iovec* buffers, int count, Rest... rest) {
  const std::size_t valid = buffers != nullptr && count > 0 ? count : 0;
  return InSystemCall({buffers, valid}, Fills).moved(wrapped(file, buffers, count, rest...));
}

template <bool Fills, typename Function>
ssize_t with_message(Function wrapped, int file, msghdr* message, int flags) {
  if (message == nullptr) return wrapped(file, message, flags);
  return InSystemCall({message->msg_iov, message->msg_iovlen}, Fills).moved(wrapped(file, message, flags));
}

template <bool Fills, typename Function>
std::size_t with_items(Function wrapped, void* data, std::size_t size, std::size_t count, FILE* file) {
  const iovec buffer{data, size * count};
  const InSystemCall call({&buffer, 1}, Fills);
  const std::size_t items = wrapped(data, size, count, file);
  call.moved(static_cast<ssize_t>(items * size));
  return items;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FENCELINE_WRAP(Result, name, parameters, how, ...)                                         \
  FENCELINE_EXPORT Result wrap_##name parameters __asm__(#name);                                   \
  Result wrap_##name parameters {                                                                  \
    static const auto wrapped = reinterpret_cast<decltype(&wrap_##name)>(dlsym(RTLD_NEXT, #name)); \
    return how(wrapped, __VA_ARGS__);                                                              \
  }
#define FENCELINE_WRAP_PLAIN(name, fills) \
  FENCELINE_WRAP(ssize_t, name, (int file, void* data, size_t bytes), with_buffer<fills>, file, data, bytes)
#define FENCELINE_WRAP_WITH(name, fills, Fourth)                                                                     \
  FENCELINE_WRAP(ssize_t, name, (int file, void* data, size_t bytes, Fourth fourth), with_buffer<fills>, file, data, \
                 bytes, fourth)
#define FENCELINE_WRAP_CHECKED(name, Fourth)                                                       \
  FENCELINE_WRAP(ssize_t, name, (int file, void* data, size_t bytes, Fourth fourth, size_t fifth), \
                 with_buffer<kFills>, file, data, bytes, fourth, fifth)
#define FENCELINE_WRAP_ADDRESSED(name, fills, Length)                                                       \
  FENCELINE_WRAP(ssize_t, name, (int file, void* data, size_t bytes, int flags, void* peer, Length length), \
                 with_buffer<fills>, file, data, bytes, flags, peer, length)
#define FENCELINE_WRAP_VECTOR(name, fills) \
  FENCELINE_WRAP(ssize_t, name, (int file, const iovec* parts, int count), with_buffers<fills>, file, parts, count)
#define FENCELINE_WRAP_VECTOR_AT(name, fills)                                                                          \
  FENCELINE_WRAP(ssize_t, name, (int file, const iovec* parts, int count, off_t at), with_buffers<fills>, file, parts, \
                 count, at)
#define FENCELINE_WRAP_FLAGGED(name, fills)                                                                          \
  FENCELINE_WRAP(ssize_t, name, (int file, const iovec* parts, int count, off_t at, int flags), with_buffers<fills>, \
                 file, parts, count, at, flags)
#define FENCELINE_WRAP_MESSAGE(name, fills) \
  FENCELINE_WRAP(ssize_t, name, (int file, msghdr* message, int flags), with_message<fills>, file, message, flags)
#define FENCELINE_WRAP_ITEMS(name, fills)                                                                          \
  FENCELINE_WRAP(size_t, name, (void* data, size_t size, size_t count, FILE* file), with_items<fills>, data, size, \
                 count, file)
// NOLINTEND(bugprone-macro-parentheses)

FENCELINE_WRAP_PLAIN(read, kFills)
FENCELINE_WRAP_PLAIN(write, kDrains)
FENCELINE_WRAP_WITH(pread, kFills, off_t)
FENCELINE_WRAP_WITH(pread64, kFills, off_t)
FENCELINE_WRAP_WITH(pwrite, kDrains, off_t)
FENCELINE_WRAP_WITH(pwrite64, kDrains, off_t)
FENCELINE_WRAP_WITH(recv, kFills, int)
FENCELINE_WRAP_WITH(send, kDrains, int)
FENCELINE_WRAP_WITH(__read_chk, kFills, size_t)
FENCELINE_WRAP_CHECKED(__pread_chk, off_t)
FENCELINE_WRAP_CHECKED(__pread64_chk, off_t)
FENCELINE_WRAP_ADDRESSED(recvfrom, kFills, socklen_t*)
FENCELINE_WRAP_ADDRESSED(sendto, kDrains, socklen_t)
FENCELINE_WRAP_VECTOR(readv, kFills)
FENCELINE_WRAP_VECTOR(writev, kDrains)
FENCELINE_WRAP_VECTOR_AT(preadv, kFills)
FENCELINE_WRAP_VECTOR_AT(preadv64, kFills)
FENCELINE_WRAP_VECTOR_AT(pwritev, kDrains)
FENCELINE_WRAP_VECTOR_AT(pwritev64, kDrains)
FENCELINE_WRAP_FLAGGED(preadv2, kFills)
FENCELINE_WRAP_FLAGGED(preadv64v2, kFills)
FENCELINE_WRAP_FLAGGED(pwritev2, kDrains)
FENCELINE_WRAP_FLAGGED(pwritev64v2, kDrains)
FENCELINE_WRAP_MESSAGE(recvmsg, kFills)
FENCELINE_WRAP_MESSAGE(sendmsg, kDrains)
FENCELINE_WRAP_ITEMS(fread, kFills)
FENCELINE_WRAP_ITEMS(fread_unlocked, kFills)
FENCELINE_WRAP_ITEMS(fwrite, kDrains)
FENCELINE_WRAP_ITEMS(fwrite_unlocked, kDrains)

}  // namespace fenceline::runner::capture
