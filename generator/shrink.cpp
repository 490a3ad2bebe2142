#include "generator/shrink.h"

#include <set>

#include "generator/edit.h"
#include "litmus/canonical.h"
#include "litmus/mnemonics.h"
#include "litmus/sizes.h"
#include "litmus/traits.h"
#include "litmus/validate.h"

namespace fenceline::generator {
namespace {

class Shrinker {
 public:
  Shrinker(litmus::Test test, const std::function<bool(const litmus::Test&)>& still_shows)
      : test_(std::move(test)), still_shows_(still_shows), tried_{litmus::canonical_hash(test_)} {}

  litmus::Test smallest() && {
    while (drop_a_thread() || drop_an_instruction() || drop_a_pair() || merge_threads() || simplify_an_instruction() ||
           simplify_a_placement()) {
    }
    return std::move(test_);
  }

 private:
  struct Cell {
    std::size_t thread = 0;
    std::size_t row = 0;
  };

  // Last first, so that removing one leaves the later ones in the list where they were.
  std::vector<Cell> cells() const {
    std::vector<Cell> all;
    for (std::size_t thread = 0; thread < test_.threads.size(); ++thread) {
      for (std::size_t row = test_.threads[thread].code.size(); row-- > 0;) all.push_back({thread, row});
    }
    return all;
  }

  template <typename Edit>
  bool attempt(const Edit& edit) {
    litmus::Test candidate = test_;
    edit(candidate);
    remove_unused(candidate);
    if (candidate.threads.empty() || !litmus::is_valid(candidate)) return false;
    if (!tried_.insert(litmus::canonical_hash(candidate)).second || !still_shows_(candidate)) return false;
    test_ = std::move(candidate);
    return true;
  }

  static void erase(litmus::Test& test, Cell cell) {
    std::vector<litmus::Instruction>& code = test.threads[cell.thread].code;
    code.erase(code.begin() + cell.row);
  }

  bool drop_a_thread() {
    for (int thread = 0; thread < std::ssize(test_.threads); ++thread) {
      if (attempt([&](litmus::Test& test) { remove_thread(test, thread); })) return true;
    }
    return false;
  }

  bool drop_an_instruction() {
    for (const Cell cell : cells()) {
      if (attempt([&](litmus::Test& test) { erase(test, cell); })) return true;
    }
    return false;
  }

  // Synchronization comes in pairs, and half of one often hangs.
  bool drop_a_pair() {
    const std::vector<Cell> all = cells();
    for (std::size_t first = 0; first < all.size(); ++first) {
      for (std::size_t second = first + 1; second < all.size(); ++second) {
        const auto drop_both = [&](litmus::Test& test) {
          erase(test, all[first]);
          erase(test, all[second]);
        };
        if (attempt(drop_both)) return true;
      }
    }
    return false;
  }

  // Program order can stand in for the synchronization between two threads, which then falls away.
  bool merge_threads() {
    for (int first = 0; first < std::ssize(test_.threads); ++first) {
      for (int second = 0; second < std::ssize(test_.threads); ++second) {
        const auto append = [&](litmus::Test& test) {
          std::vector<litmus::Instruction>& code = test.threads[first].code;
          code.insert(code.end(), test.threads[second].code.begin(), test.threads[second].code.end());
          remove_thread(test, second);
        };
        if (first != second && attempt(append)) return true;
      }
    }
    return false;
  }

  static std::vector<litmus::Instruction> plainer_forms(const litmus::Instruction& original) {
    std::vector<litmus::Instruction> forms;
    if (original.tensor) forms.emplace_back(original).tensor = false;
    if (original.narrow) forms.emplace_back(original).narrow = false;
    if (is_multicast(original)) forms.emplace_back(original).in_other_blocks.pop_back();
    if (original.address_register != litmus::kNone) forms.emplace_back(original).address_register = litmus::kNone;
    if (has_access_qualifier(original)) remove_access_qualifiers(forms.emplace_back(original));
    for (int element = 0; original.elements > 1 && element < original.elements; ++element) {
      litmus::Instruction& scalar = forms.emplace_back(original);
      scalar.elements = 1;
      scalar.offset += element * original.bytes;
      scalar.more_results.clear();
      if (original.result != litmus::kNone) scalar.result = results_of(original)[element];
      if (!original.operands.empty()) scalar.operands = {original.operands[element]};
    }
    for (const litmus::Order order : form_of(original).orders.members()) {
      if (order == original.order) break;
      set_order(forms.emplace_back(original), order,
                order == litmus::Order::Weak ? litmus::Scope::None : original.scope);
    }
    return forms;
  }

  bool simplify_an_instruction() {
    for (const Cell cell : cells()) {
      for (const litmus::Instruction& plainer : plainer_forms(test_.threads[cell.thread].code[cell.row])) {
        if (attempt([&](litmus::Test& test) { test.threads[cell.thread].code[cell.row] = plainer; })) return true;
      }
    }
    return false;
  }

  bool simplify_a_placement() {
    for (int litmus::Placement::* level : {&litmus::Placement::warp, &litmus::Placement::cluster}) {
      const auto separate = [&](litmus::Test& test) {
        for (litmus::Thread& thread : test.threads) thread.placement.*level = litmus::kNone;
      };
      if (attempt(separate)) return true;
    }
    return false;
  }

  litmus::Test test_;
  const std::function<bool(const litmus::Test&)>& still_shows_;
  std::set<std::string> tried_;
};

}  // namespace

litmus::Test shrink(litmus::Test test, const std::function<bool(const litmus::Test&)>& still_shows) {
  return Shrinker(std::move(test), still_shows).smallest();
}

}  // namespace fenceline::generator
