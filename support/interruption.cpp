#include "support/interruption.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

namespace fenceline {
namespace {

// A signal handler can neither lock nor allocate, so the table is fixed.
struct TransientSlot {
  std::atomic<const char*> path = nullptr;
  std::atomic<pid_t> owner = 0;  // a forked worker must leave its parent's files alone
};

std::array<TransientSlot, 64> transient_slots;

void remove_transient_files(int signal) {
  for (const TransientSlot& slot : transient_slots) {
    const char* const path = slot.path;
    if (path != nullptr && slot.owner == getpid()) unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::atomic<int> held_signal = 0;
std::atomic<bool> held_from_terminal = false;

void hold_signal(int signal, siginfo_t* origin, void* /*context*/) {
  held_from_terminal = origin->si_code == SI_KERNEL;
  held_signal = signal;
}

}  // namespace

HeldInterruptions::HeldInterruptions() {
  held_signal = 0;
  struct sigaction holding{};
  holding.sa_sigaction = hold_signal;
  holding.sa_flags = SA_SIGINFO | SA_RESTART;
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], nullptr, &before_[index]);
    if (before_[index].sa_handler != SIG_IGN) sigaction(kSignals[index], &holding, nullptr);
  }
}

HeldInterruptions::~HeldInterruptions() {
  for (std::size_t index = 0; index < kSignals.size(); ++index) sigaction(kSignals[index], &before_[index], nullptr);
}

int HeldInterruptions::signal() { return held_signal; }

bool HeldInterruptions::came_from_terminal() { return held_from_terminal; }

void tidy_up_when_interrupted() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // nohup, and a shell's background jobs, ask for some to be ignored.
    if (std::signal(signal, remove_transient_files) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

TransientFile::TransientFile(std::filesystem::path path) : path_(std::move(path)) {
  for (TransientSlot& slot : transient_slots) {
    if (const char* vacant = nullptr; !slot.path.compare_exchange_strong(vacant, path_.c_str())) continue;
    slot.owner = getpid();
    break;
  }
}

TransientFile::~TransientFile() {
  for (TransientSlot& slot : transient_slots) {
    if (slot.path == path_.c_str()) slot.path = nullptr;
  }
  unlink(path_.c_str());
}

}  // namespace fenceline
