// As much of cuDNN and cuBLAS as the runner calls: a handle is its current stream, and the work copies one word.
#include <cstring>

#include "tests/mock_driver/machine.h"

namespace fenceline::mock {
namespace {

struct BoundStream {
  void* stream = nullptr;
};

int create_handle(void** handle) {
  *handle = new BoundStream;
  return 0;
}

int destroy_handle(void* handle) {
  delete static_cast<BoundStream*>(handle);
  return 0;
}

int bind_handle(const char* call, void* handle, void* stream) {
  return Machine::serve(call, [&](Machine& machine) {
    machine.log(machine.stream(stream).name);
    static_cast<BoundStream*>(handle)->stream = stream;
  });
}

int stream_of_handle(void* handle, void** stream) {
  *stream = static_cast<BoundStream*>(handle)->stream;
  return 0;
}

int queue_word_copy(const char* call, void* handle, void* to, const void* from) {
  return Machine::serve(call, [&](Machine& machine) {
    void* stream = static_cast<BoundStream*>(handle)->stream;
    machine.log(machine.stream(stream).name);
    machine.enqueue(stream, {.effect = [=] { std::memcpy(to, from, sizeof(float)); }});
  });
}

}  // namespace

extern "C" {

int cudnnCreate(void** handle) { return create_handle(handle); }
int cudnnDestroy(void* handle) { return destroy_handle(handle); }
int cudnnSetStream(void* handle, void* stream) { return bind_handle(__func__, handle, stream); }
int cudnnGetStream(void* handle, void** stream) { return stream_of_handle(handle, stream); }
int cudnnCreateTensorDescriptor(void** /*descriptor*/) { return 0; }
int cudnnDestroyTensorDescriptor(void* /*descriptor*/) { return 0; }
int cudnnSetTensor4dDescriptor(void* /*descriptor*/, int /*format*/, int /*type*/, int n, int c, int h, int w) {
  return n * c * h * w == sizeof(float) ? 0 : kInvalidValue;
}
int cudnnTransformTensor(void* handle, const void* /*alpha*/, void* /*layout*/, const void* from, const void* /*beta*/,
                         void* /*new_layout*/, void* to) {
  return queue_word_copy(__func__, handle, to, from);
}

int cublasCreate_v2(void** handle) { return create_handle(handle); }
int cublasDestroy_v2(void* handle) { return destroy_handle(handle); }
int cublasSetStream_v2(void* handle, void* stream) { return bind_handle(__func__, handle, stream); }
int cublasGetStream_v2(void* handle, void** stream) { return stream_of_handle(handle, stream); }
int cublasScopy_v2(void* handle, int count, const void* from, int /*from_step*/, void* to, int /*to_step*/) {
  return count == 1 ? queue_word_copy(__func__, handle, to, from) : kInvalidValue;
}

}  // extern "C"
}  // namespace fenceline::mock
