// The libraries are preloaded, so a function that they export takes the place of the C library's.
#pragma once

#include <dlfcn.h>

#define FENCELINE_EXPORT extern "C" __attribute__((visibility("default")))

// The function that the program would have called.
#define FENCELINE_WRAPPED(name)                                                            \
  ([] {                                                                                    \
    static const auto next = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return next;                                                                           \
  }())
