// A real cuDNN handle, or else a cuBLAS one; on an AMD GPU, a hipBLAS one. Each has a current stream, to which its work
// goes.
#pragma once

#include <memory>
#include <string>

#include "runner/host/gpus.h"

namespace fenceline::runner::host {

// Belongs to the GPU that is current when it is opened. Not safe for two threads at once, as cuDNN's is not.
class LibraryHandle {
 public:
  virtual ~LibraryHandle() = default;

  virtual std::string name() const = 0;
  virtual std::string copy_call() const = 0;  // the function behind copy_word
  virtual void bind(Handle stream) = 0;
  virtual Handle stream() const = 0;
  // Queues a library call that copies one word, bit for bit.
  virtual void copy_word(Pointer to, Pointer from) = 0;
};

// FENCELINE_CUDNN, FENCELINE_CUBLAS and FENCELINE_HIPBLAS name the libraries to use instead of searching.
// Throws Unsupported if none loads and works.
std::unique_ptr<LibraryHandle> open_library_handle(const Gpus& gpus);

}  // namespace fenceline::runner::host
