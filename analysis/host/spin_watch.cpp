#include "analysis/host/spin_watch.h"

namespace fenceline::host {

void SpinWatch::pass_label(int label, const Registers& registers) { rounds_[label] = {registers}; }

void SpinWatch::jump_back(int branch, int label, const Registers& registers) {
  const auto round = rounds_.find(label);
  if (round == rounds_.end() || round->second.had_effect || round->second.registers != registers) {
    ++busy_rounds_;
    idle_label_ = idle_branch_ = litmus::kNone;
    return;
  }
  idle_label_ = label;
  idle_branch_ = branch;
  parked_ = !round->second.could_differ;
  polled_in_vain_ = round->second.only_polls && round->second.took_turn;
}

void SpinWatch::note_turn_taken() {
  for (auto& [label, round] : rounds_) round.took_turn = true;
}

void SpinWatch::note_more_than_polling() {
  for (auto& [label, round] : rounds_) round.only_polls = false;
}

void SpinWatch::note_own_effect() {
  for (auto& [label, round] : rounds_) round.had_effect = true;
}

void SpinWatch::note_stale_read() {
  for (auto& [label, round] : rounds_) round.could_differ = true;
}

void SpinWatch::note_memory_changed() {
  for (auto& [label, round] : rounds_) round.could_differ |= round.took_turn || !round.only_polls;
  parked_ = false;
}

void SpinWatch::digest(Digest& digest) const {
  digest.add(idle_label_, idle_branch_, busy_rounds_, parked_, polled_in_vain_, rounds_.size());
  for (const auto& [label, round] : rounds_) {
    digest.add(label, round.took_turn, round.only_polls, round.had_effect, round.could_differ, round.registers.size());
    for (const auto& [number, value] : round.registers) digest.add(number, value);
  }
}

}  // namespace fenceline::host
