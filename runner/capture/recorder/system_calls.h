#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <span>

namespace fenceline::runner::capture {

// The kernel fails a call on a protected page rather than fault, so its buffers are open while this lives.
class InSystemCall {
 public:
  InSystemCall(std::span<const iovec> buffers, bool fills_them);
  InSystemCall(const InSystemCall&) = delete;
  InSystemCall& operator=(const InSystemCall&) = delete;
  ~InSystemCall();

  // Takes so many bytes as the host's accesses, and returns the number.
  ssize_t moved(ssize_t bytes) const;

 private:
  std::span<const iovec> buffers_;
  bool fills_them_;
  std::uint32_t opener_ = 0;  // 0 unless a buffer may be pinned or managed
};

}  // namespace fenceline::runner::capture
