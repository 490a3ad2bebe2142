// clusterlaunchcontrol, by which a running cluster takes over the work of one that has not started (PTX ISA 9.7.13.17).
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/interpreter/opcodes.h"
#include "analysis/interpreter/ops/async_copy.h"
#include "analysis/interpreter/ops/mbarrier.h"
#include "analysis/interpreter/special_registers.h"

namespace fenceline::interpreter {
namespace {

// It is opaque to kernels: the first block's x, y and z, and then the answer.
using CancelResponse = std::array<std::uint32_t, 4>;
constexpr std::size_t kAnswerWord = 3;
constexpr std::uint32_t kRefused = 1;
constexpr std::uint32_t kCancelled = 2;

CancelResponse ask_to_cancel(Machine& machine) {
  const std::optional<std::uint64_t> cluster = machine.cancel_cluster();
  if (!cluster) return {0, 0, 0, kRefused};
  const Extent first = block_coordinates(machine.shape, *cluster * machine.shape.cluster.count());
  return {first.x, first.y, first.z, kCancelled};
}

void send_response(Step& step, int lane, const CancelResponse& response, Place to, Place mbarrier) {
  if (find_mbarrier(step, bit_of(lane), mbarrier) == nullptr) return;
  tell_mbarrier_use(step, bit_of(lane), MbarrierEvent::Touched, mbarrier);
  step.observe(bit_of(lane), {.writes = true, .agent = Agent::Mbarrier, .proxy = Proxy::Async, .mbarrier = mbarrier},
               to, sizeof(response));
  const Tag tag = step.machine.guesses != nullptr && step.machine.guesses->grid ? kGuessedGrid : 0;
  const auto write = [&memory = step.machine.memory, response, to, tag] {
    for (std::size_t at = 0; at < response.size(); ++at) memory.store(to + at * 4, 4, {response[at], tag});
  };
  start_transfer(step.machine, step.warp,
                 {step.actor(bit_of(lane)), Agent::Mbarrier, nullptr, write, mbarrier, sizeof(response)});
}

void run_try_cancel(Step& step) {
  const PerLane<Place> places = step.locate(0, sizeof(CancelResponse), sizeof(CancelResponse), true);
  const PerLane<Place> mbarriers = step.locate(1, kMbarrierBytes, kMbarrierBytes, true);
  Block& own = *step.warp.block;
  const auto is_own = [&](Place place) { return is_shared(place) && owner_of(place) == own.number; };
  if (const Mask stray =
          lanes_where(step.lanes, [&](int lane) { return !is_own(places[lane]) || !is_own(mbarriers[lane]); }))
    step.halt(stray, Fault::Kind::InvalidAccess, "needs its response and its mbarrier in its own shared memory");
  for (const int lane : Lanes{step.lanes}) {
    if (own.saw_failed_cancel) {
      step.halt(bit_of(lane), Fault::Kind::CancelMisuse, "asks again after its block has seen a request fail");
      continue;
    }
    const CancelResponse response = ask_to_cancel(step.machine);
    for (const Block& block : step.op.has(kMulticasts) ? std::span(own.cluster->blocks) : std::span(&own, 1)) {
      send_response(step, lane, response, shared_place(block.number, offset_of(places[lane])),
                    shared_place(block.number, offset_of(mbarriers[lane])));
    }
  }
}

void decode_try_cancel(Decoder& decoder) {
  for (const std::string_view qualifier : {"async", "mbarrier::complete_tx::bytes", "b128"})
    decoder.need_one_of({qualifier});
  if (decoder.take("multicast::cluster::all")) decoder.op.flags |= kMulticasts;
  const Space space = decoder.take_space();
  decoder.need_operands(2, 2);
  decoder.address(0, space);
  decoder.address(1, space);
  decoder.op.run = run_try_cancel;
}

std::uint32_t response_word(const Step& step, int lane, std::size_t word) {
  return step.in(word / 2)[lane] >> word % 2 * 32;
}

Mask lanes_with_answer(const Step& step, std::uint32_t answer) {
  return lanes_where(step.lanes, [&](int lane) { return response_word(step, lane, kAnswerWord) == answer; });
}

void run_cancel_test(Step& step) {
  if (const Mask refused = lanes_with_answer(step, kRefused)) step.warp.block->saw_failed_cancel = step.actor(refused);
  const Mask cancelled = lanes_with_answer(step, kCancelled);
  for (const int lane : Lanes{step.lanes}) step.out(0)[lane] = has_lane(cancelled, lane);
  step.derive_results();
}

// `number` is the first axis that it gives.
void run_first_block_query(Step& step) {
  if (const Mask refused = lanes_with_answer(step, kRefused))
    step.raise(refused, Fault::Kind::CancelMisuse, "asks for the block of a request that has failed");
  for (std::size_t output = 0; output < step.op.out.size(); ++output) {
    for (const int lane : Lanes{step.lanes})
      step.out(output)[lane] = response_word(step, lane, step.op.number + output);
  }
  step.derive_results();
}

void decode_cancel_query(Decoder& decoder) {
  const int query = decoder.need_one_of(
      {"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z", "get_first_ctaid", "is_canceled"});
  decoder.op.number = query < 3 ? query : 0;
  decoder.need_operands(2, 2);
  decoder.results(0, query == 3 ? 4 : 1);
  decoder.sources(1, 2, {});
  decoder.drop_qualifiers();
  decoder.op.run = query == 4 ? run_cancel_test : run_first_block_query;
}

}  // namespace

OpcodeFamily launch_control_opcodes() {
  static constexpr auto kOpcodes = std::to_array<Opcode>({
      {"clusterlaunchcontrol.try_cancel", decode_try_cancel, Category::Access, Fidelity::Exact,
       "It succeeds while a cluster has not started, but for one schedule in which it always fails."},
      {"clusterlaunchcontrol.query_cancel", decode_cancel_query, Category::Control},
  });
  return {"Cluster launch control", kOpcodes};
}

}  // namespace fenceline::interpreter
