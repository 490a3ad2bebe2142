// Vendor libraries are opened at run time, so that one binary starts on any machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fenceline {

// Never unloaded: GPU libraries keep threads and exit handlers of their own.
class SharedLibrary {
 public:
  // The first of `names` that loads.
  static std::optional<SharedLibrary> open(const std::vector<std::string>& names);

  // Throws Unavailable if the library has no such function.
  template <typename Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find(name));
  }

  bool has(const char* name) const;

 private:
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  void* find(const char* name) const;

  void* handle_;
  std::string name_;
};

}  // namespace fenceline
