// What every entry point does around its work. One lock guards the whole stand-in.
#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <chrono>
#include <functional>
#include <string>

#include "runner/stand_in/status.h"

namespace fenceline::runner::stand_in {

struct CallName {
  const char* name = "";
  bool is_per_thread = false;  // stream 0 is the thread's own
};

// Runs the body under the lock, and returns the status of the Refusal that it throws, if any.
Status serve(CallName call, const std::function<void()>& body);

const CallName& current_call();
bool is_runtime_call();
// The runtime's, of this thread.
Status& last_error();
// 12 or 13: some calls and structs changed under the same name.
int runtime_major();

// Lets other threads in for up to so long. For a caller of `serve`.
void let_others_in(std::chrono::microseconds most);
bool others_want_in();
void wake_waiters();

// Keeps the program from `clean`, and tells the user why.
void report_doubt(const std::string& subject, const std::string& reason);
// Ends the current call, which asks for something that the stand-in cannot do.
[[noreturn]] void lacks(const std::string& what);

// Calls come until the process ends, so the state is never destroyed.
template <typename State>
State& the() {
  static auto* const state = new State();
  return *state;
}

}  // namespace fenceline::runner::stand_in

// FENCELINE_CALL((cudaName)(cuName), (parameters), body) defines entry points that share their parameters and their
// body. The other two also define each name's variant for the per-thread default stream.
#define FENCELINE_CALL(names, parameters, ...) FENCELINE_DEFINE_ALL(names, , false, parameters, __VA_ARGS__)
#define FENCELINE_STREAM_CALL(names, parameters, ...) \
  FENCELINE_CALL(names, parameters, __VA_ARGS__) FENCELINE_DEFINE_ALL(names, _ptsz, true, parameters, __VA_ARGS__)
#define FENCELINE_DEFAULT_STREAM_CALL(names, parameters, ...) \
  FENCELINE_CALL(names, parameters, __VA_ARGS__) FENCELINE_DEFINE_ALL(names, _ptds, true, parameters, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FENCELINE_ENTRY extern "C" __attribute__((visibility("default")))
#define FENCELINE_UNWRAP(...) __VA_ARGS__
#define FENCELINE_APPLY(macro, ...) macro(__VA_ARGS__)
#define FENCELINE_DEFINE_ALL(names, ...) BOOST_PP_SEQ_FOR_EACH(FENCELINE_DEFINE_EACH, (__VA_ARGS__), names)
#define FENCELINE_DEFINE_EACH(_, rest, name) FENCELINE_APPLY(FENCELINE_DEFINE, name, FENCELINE_UNWRAP rest)
#define FENCELINE_DEFINE(name, suffix, is_per_thread, parameters, ...) \
  FENCELINE_ENTRY Status name##suffix parameters {                     \
    return serve({#name, is_per_thread}, [&] { __VA_ARGS__; });        \
  }
// NOLINTEND(bugprone-macro-parentheses)
