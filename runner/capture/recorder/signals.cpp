#include "runner/capture/recorder/signals.h"

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <utility>
#include <vector>

#include "runner/capture/recorder/wrapping.h"

namespace fenceline::runner::capture {
namespace {

using SignalAction = struct sigaction;

constexpr std::size_t kHandlerStackBytes = std::size_t{256} << 10;

std::atomic<SignalFilter> signal_filter = nullptr;
SignalAction programs_fault_action;
SignalAction programs_trap_action;

SignalAction* programs_action(int number) {
  if (signal_filter == nullptr) return nullptr;
  return number == SIGSEGV ? &programs_fault_action : number == SIGTRAP ? &programs_trap_action : nullptr;
}

// A fault that is blocked ends the process.
sigset_t without_faults(sigset_t signals) {
  sigdelset(&signals, SIGSEGV);
  sigdelset(&signals, SIGTRAP);
  return signals;
}

void pass_on(int number, siginfo_t* signal, ucontext_t& context) {
  const SignalAction action = *programs_action(number);
  const bool was_sent = signal->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    const SignalAction fatal{};
    FENCELINE_WRAPPED(sigaction)(number, &fatal, nullptr);
    if (was_sent || number == SIGTRAP) raise(number);  // a fault comes again by itself
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) *programs_action(number) = {};
  sigset_t blocked;
  sigorset(&blocked, &context.uc_sigmask, &action.sa_mask);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(number, signal, &context);
  action.sa_handler(number);
}

void on_signal(int number, siginfo_t* signal, void* context) {
  const int error = errno;
  const bool is_ours = signal_filter.load()(*signal, *static_cast<ucontext_t*>(context));
  errno = error;
  if (!is_ours) pass_on(number, signal, *static_cast<ucontext_t*>(context));
}

template <typename SetMask>
int set_mask(SetMask wrapped, int how, const sigset_t* signals, sigset_t* before) {
  if (signals == nullptr || how == SIG_UNBLOCK) return wrapped(how, signals, before);
  const sigset_t blocked = without_faults(*signals);
  return wrapped(how, &blocked, before);
}

}  // namespace

void filter_signals(SignalFilter filter) {
  if (signal_filter != nullptr) return;
  SignalAction ours{};
  ours.sa_sigaction = on_signal;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART;
  sigfillset(&ours.sa_mask);
  ours.sa_mask = without_faults(ours.sa_mask);
  signal_filter = filter;
  for (const int number : {SIGSEGV, SIGTRAP}) FENCELINE_WRAPPED(sigaction)(number, &ours, programs_action(number));
}

}  // namespace fenceline::runner::capture

FENCELINE_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* before) noexcept {
  using namespace fenceline::runner::capture;
  SignalAction given = action != nullptr ? *action : SignalAction{};
  given.sa_mask = without_faults(given.sa_mask);
  SignalAction* kept = programs_action(number);
  if (kept == nullptr) return FENCELINE_WRAPPED(sigaction)(number, action != nullptr ? &given : nullptr, before);
  if (before != nullptr) *before = *kept;
  if (action != nullptr) *kept = given;
  return 0;
}

FENCELINE_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  struct sigaction* kept = fenceline::runner::capture::programs_action(number);
  if (kept == nullptr) return FENCELINE_WRAPPED(signal)(number, handler);
  struct sigaction action{};
  action.sa_handler = handler;
  return std::exchange(*kept, action).sa_handler;
}

FENCELINE_EXPORT int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return fenceline::runner::capture::set_mask(FENCELINE_WRAPPED(sigprocmask), how, signals, before);
}

FENCELINE_EXPORT int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return fenceline::runner::capture::set_mask(FENCELINE_WRAPPED(pthread_sigmask), how, signals, before);
}

// Our handler runs on the program's alternate stack, which may have room for the program's handler alone.
FENCELINE_EXPORT int sigaltstack(const stack_t* stack, stack_t* before) noexcept {
  static thread_local std::vector<char> room;
  static thread_local stack_t programs;
  stack_t given = stack != nullptr ? *stack : stack_t{};
  const stack_t asked = given;
  if (given.ss_size != 0 && given.ss_size < fenceline::runner::capture::kHandlerStackBytes &&
      (given.ss_flags & SS_DISABLE) == 0) {
    room.resize(2 * fenceline::runner::capture::kHandlerStackBytes);
    given = {room.data(), given.ss_flags, room.size()};
  }
  if (FENCELINE_WRAPPED(sigaltstack)(stack != nullptr ? &given : nullptr, before) != 0) return -1;
  if (before != nullptr && before->ss_sp != nullptr) *before = {programs.ss_sp, before->ss_flags, programs.ss_size};
  if (stack != nullptr) programs = asked;
  return 0;
}

// AddressSanitizer otherwise refuses to start after a preloaded library.
FENCELINE_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }
