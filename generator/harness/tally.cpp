// The kernel that counts outcomes and resets locations. The end of the litmus kernel orders everything before it.
#include <algorithm>

#include "generator/harness/harness.h"
#include "generator/harness/slots.h"

namespace fenceline::harness {
namespace {

constexpr std::uint32_t kMostSharedBins = 4096;

class TallyWriter {
 public:
  TallyWriter(const litmus::Test& test, const Layout& layout, const OutcomeCoding& coding, const Variant& variant)
      : test_(test),
        layout_(layout),
        coding_(coding),
        variant_(variant),
        counts_in_block_(coding.bins < kMostSharedBins) {}

  PtxText write() {
    if (counts_in_block_) {
      text_.op(".shared .align 4 .b8 block_bins[{}]", (coding_.bins + 1) * 4);
      for_each_bin([&](const std::string& bin) { text_.op("st.shared.u32 [{}], 0", block_bin(bin)); });
      text_.op("barrier.sync 0");
    }
    const std::string first =
        text_.word("mad.lo.u32", text_.word("mov.u32", "%ctaid.x"), kTallyThreads, text_.word("mov.u32", "%tid.x"));
    text_.op("@{} st.global.u32 [{}], 0", text_.flag("setp.eq.u32", first, 0), text_.pointer("rendezvous"));
    const std::string step = text_.word("mul.lo.u32", text_.word("mov.u32", "%nctaid.x"), kTallyThreads);
    if (count_words_of(layout_, coding_, variant_) > 0) {
      write_loop(first, text_.parameter("round_instances"), step, [&](const std::string& index) { add_counts(index); });
    } else {
      const std::string share = text_.word("div.u32", text_.parameter("launch_instances"), kTallyBatch);
      write_loop(first, share, step, [&](const std::string& index) { write_batch(index, share); });
    }
    if (counts_in_block_) {
      text_.op("barrier.sync 0");
      for_each_bin([&](const std::string& bin) {
        const std::string count = text_.word("ld.shared.u32", "[" + block_bin(bin) + "]");
        text_.unless(text_.flag("setp.eq.u32", count, 0),
                     [&] { add_to_histogram(bin, text_.wide("cvt.u64.u32", count)); });
      });
    }
    text_.op("exit");
    return text_;
  }

 private:
  // What was loaded for one instance.
  struct Loaded {
    std::vector<std::string> codes;   // by part
    std::vector<std::string> finals;  // by digit
    std::vector<std::string> slots;   // by location
  };

  template <typename Body>
  void write_loop(const std::string& first, const std::string& end, const std::string& step, const Body& body) {
    const std::string index = text_.word("mov.b32", first);
    const std::string again = text_.new_label("next");
    text_.label(again);
    text_.line(".pragma \"nounroll\";");
    text_.unless(text_.flag("setp.ge.u32", index, end), [&] {
      body(index);
      text_.op("add.u32 {0}, {0}, {1}", index, step);
      text_.op("bra {}", again);
    });
  }

  template <typename Body>
  void for_each_bin(const Body& body) {
    write_loop("%tid.x", std::to_string(coding_.bins + 1), std::to_string(kTallyThreads), body);
  }

  std::string block_bin(const std::string& bin) {
    return text_.word("mad.lo.u32", bin, 4, text_.word("mov.u32", "block_bins"));
  }

  void add_to_histogram(const std::string& bin, const std::string& count) {
    text_.op("red.global.add.u64 [{}], {}", text_.wide("mad.wide.u32", bin, 8, text_.pointer("histogram")), count);
  }

  void add_counts(const std::string& instance) {
    std::string counts;
    for (int bin = 0; bin < static_cast<int>(coding_.bins); ++bin) {
      if (bin % 4 == 0) {
        const std::string address = "[" + write_count_address(text_, bin / 4, instance) + "]";
        counts = text_.word("ld.global.u32", address);
        if (variant_.lean) text_.op("st.global.u32 {}, 0", address);
      }
      const std::string count = text_.word("bfe.u32", counts, bin % 4 * 8, 8);
      text_.op("@{} red.shared.add.u32 [{}], {}", text_.flag("setp.ne.u32", count, 0), block_bin(std::to_string(bin)),
               count);
    }
  }

  // All loads come first, so that they overlap.
  void write_batch(const std::string& first, const std::string& share) {
    std::vector<Loaded> batch(kTallyBatch);
    for (int element = 0; element < kTallyBatch; ++element)
      batch[element] = load(text_.word("mad.lo.u32", share, element, first));
    for (const Loaded& loaded : batch) {
      const std::string bin = bin_of(loaded);
      if (counts_in_block_) {
        text_.op("red.shared.add.u32 [{}], 1", block_bin(bin));
      } else {
        add_to_histogram(bin, "1");
      }
      for (int location = 0; location < std::ssize(test_.locations); ++location) {
        if (loaded.slots[location].empty() || !layout_.storage[location].written) continue;
        const litmus::Location& declared = test_.locations[location];
        write_initial_store(text_, "global", loaded.slots[location], declared, declared.bytes);
      }
    }
  }

  Loaded load(const std::string& index) {
    Loaded loaded;
    for (const OutcomeCoding::Part& part : coding_.parts) {
      loaded.codes.push_back(part.bytes == 0 ? ""
                                             : text_.word(fmt::format("ld.global.u{}", part.bytes * 8),
                                                          "[" + write_result_address(text_, part, index) + "]"));
    }
    loaded.finals.resize(coding_.digits.size());
    loaded.slots.resize(test_.locations.size());
    for (int location = 0; location < std::ssize(test_.locations); ++location) {
      const Storage& storage = layout_.storage[location];
      const litmus::Location& declared = test_.locations[location];
      if (!storage.used || storage.owner != litmus::kNone) continue;
      const auto is_here = [&](const OutcomeCoding::Digit& digit) {
        return !digit.variable.is_register() && litmus::physical_location(test_, digit.variable.index) == location;
      };
      if (std::ranges::any_of(coding_.digits, is_here)) {
        const std::string instance =
            text_.word("and.b32", index, text_.word("sub.u32", text_.parameter("round_instances"), 1));
        loaded.slots[location] =
            write_global_address(text_, declared, text_.word("sub.u32", index, instance), instance);
        for (std::size_t digit = 0; digit < coding_.digits.size(); ++digit) {
          if (!is_here(coding_.digits[digit])) continue;
          loaded.finals[digit] =
              write_final_load(text_, "global", loaded.slots[location], test_, coding_.digits[digit].variable);
        }
      } else if (storage.written && !flips_values(layout_, variant_)) {
        // Only reset, so in the order of memory: the permutation covers the same slots.
        loaded.slots[location] = text_.wide("mad.wide.u32", index, text_.parameter("stride_" + declared.name),
                                            text_.pointer("at_" + declared.name));
      }
    }
    return loaded;
  }

  std::string bin_of(const Loaded& loaded) {
    std::string bin = "0";
    std::string gave_up = text_.flag("mov.pred", 0);
    for (std::size_t i = 0; i < coding_.parts.size(); ++i) {
      const OutcomeCoding::Part& part = coding_.parts[i];
      const std::string code = part.thread == litmus::kNone ? code_of_finals(loaded) : loaded.codes[i];
      gave_up = text_.flag("setp.ge.or.u32", code, part.codes, gave_up);
      bin = text_.word("mad.lo.u32", code, part.weight, bin);
    }
    return text_.word("selp.b32", coding_.bins, bin, gave_up);
  }

  std::string code_of_finals(const Loaded& loaded) {
    std::string code = "0";
    for (int digit = 0; digit < std::ssize(coding_.digits); ++digit) {
      if (coding_.digits[digit].thread != litmus::kNone) continue;
      code = write_digit(text_, coding_, digit, loaded.finals[digit], code);
    }
    return code;
  }

  const litmus::Test& test_;
  const Layout& layout_;
  const OutcomeCoding& coding_;
  Variant variant_;
  bool counts_in_block_;
  PtxText text_;
};

}  // namespace

PtxText write_tally(const litmus::Test& test, const Layout& layout, const OutcomeCoding& coding,
                    const Variant& variant) {
  return TallyWriter(test, layout, coding, variant).write();
}

}  // namespace fenceline::harness
