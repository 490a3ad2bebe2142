#include "runner/capture/recorder/recorder.h"

#include <utility>
#include <variant>

#include "runner/capture/recorder/call_stack.h"
#include "runner/capture/recorder/host_accesses.h"
#include "runner/capture/recorder/process_state.h"

namespace fenceline::runner::capture {
namespace {

void write_module_of(ProcessState& process, const recording::Launch* launch, int device) {
  const auto found = launch != nullptr ? process.modules.find(launch->module) : process.modules.end();
  if (found == process.modules.end() || std::exchange(found->second.is_written, true)) return;
  const LoadedModule& module = found->second;
  const recording::Blob ptx = module.ptx ? process.journal().store(*module.ptx, true) : "";
  process.journal().write({.action = recording::Module{found->first, ptx, module.library}, .device = device});
}

void add_allocation(ProcessState& process, const recording::Allocate* allocation, bool is_registered) {
  if (allocation == nullptr) return;
  process.allocations.add(*allocation, is_registered);
  if (host_can_touch(*allocation)) expect_system_calls_on(*allocation);
}

void record_call(recording::Action action, int device, bool is_registration) {
  const CallStack stack = is_recording() ? call_stack() : CallStack();
  recording::Call call{std::move(action), this_thread().call_name, device, thread_number()};
  if (call.name.ends_with("_ptsz") || call.name.ends_with("_ptds")) call.name.erase(call.name.rfind('_'));
  const Process process;
  add_allocation(*process, std::get_if<recording::Allocate>(&call.action), is_registration);
  if (is_recording()) {
    write_module_of(*process, std::get_if<recording::Launch>(&call.action), device);
    if (const auto* graph = std::get_if<recording::LaunchGraph>(&call.action)) {
      for (const recording::GraphNode& node : graph->nodes) {
        write_module_of(*process, std::get_if<recording::Launch>(&node.work), node.device);
        add_allocation(*process, std::get_if<recording::Allocate>(&node.work), false);
      }
    }
    call.site = process->journal().site_of(stack);
    process->journal().write(call);
    update_watch(*process, process->queued.take(call));
  }
  if (const auto* free = std::get_if<recording::Free>(&call.action)) process->allocations.remove(free->address);
}

}  // namespace

InCall::InCall(const char* name) {
  if (this_thread().open_calls++ != 0) return;
  this_thread().call_name = name;
  leave_program();
}

InCall::~InCall() {
  if (--this_thread().open_calls != 0) return;
  this_thread().call_name = "";
  close_threads_pages();
  return_to_program();
}

InHostFunction::InHostFunction(recording::Handle function)
    : outer_calls_(std::exchange(this_thread().open_calls, 0)),
      outer_name_(this_thread().call_name),
      outer_function_(std::exchange(this_thread().host_function, function)) {
  close_threads_pages();
  leave_program();
}

InHostFunction::~InHostFunction() {
  return_to_program();
  this_thread().open_calls = outer_calls_;
  this_thread().call_name = outer_name_;
  this_thread().host_function = outer_function_;
}

void record(recording::Action action, int device) { record_call(std::move(action), device, false); }

void record_registration(recording::Address address, std::uint64_t bytes, int device) {
  record_call(recording::Allocate{address, bytes, recording::MemoryKind::Pinned}, device, true);
}

void add_module(recording::Handle module, std::optional<std::string> ptx, std::string library) {
  Process()->modules.insert_or_assign(module, LoadedModule(std::move(ptx), std::move(library)));
}

std::vector<std::string> variables_in_module(recording::Handle module) {
  return Process()->modules.at(module).variables();
}

std::uint32_t current_site() {
  if (!is_recording()) return 0;
  const CallStack stack = call_stack();
  return Process()->journal().site_of(stack);
}

std::string object_holding(const void* address) { return frame_at(reinterpret_cast<std::uintptr_t>(address)).object; }

std::optional<recording::Allocate> allocation_at(recording::Address address) {
  const Process process;
  const recording::Allocate* allocation = process->allocations.at(address);
  return allocation != nullptr ? std::optional(*allocation) : std::nullopt;
}

void watch_managed_memory(bool is_watched) {
  const Process process;
  if (std::exchange(process->watches_managed, is_watched) != is_watched && process->queued.uses_managed())
    update_watch(*process);
}

bool has_work_on_managed_memory() { return Process()->queued.uses_managed(); }

}  // namespace fenceline::runner::capture
