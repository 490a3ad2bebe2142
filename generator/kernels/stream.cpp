// The code of a stream: its loops, and what each step of its schedule stands for.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "generator/kernels/assembly.h"
#include "support/digest.h"

namespace fenceline::kernels {
namespace {

constexpr int kWarpThreads = 32;
constexpr int kTensorMapWords = 32;

class StreamWriter {
 public:
  StreamWriter(const Stream& stream, Assembly& assembly)
      : stream_(stream),
        assembly_(assembly),
        t_(assembly.thread),
        readers_(assembly.threads - (stream.has_roles() ? kWarpThreads : 0)),
        copier_(stream.has_roles() ? t_ - readers_ : t_),
        slots_(slot_count()),
        slot_words_(stream.slot_bytes / 4),
        tile_words_(slots_ * slot_words_),
        all_tiles_(stream.tiles * assembly.kernel.rounds),
        room_(all_tiles_ * stream.buffers * tile_words_),
        // A bulk copy moves whole 16-byte units; cp.async may stop at any word.
        length_(room_ - (stream.is_ragged ? tile_words_ / 4 + (stream.has_copier_threads() ? 1 : 4) : 0)),
        ahead_(stream.has_roles() ? 0 : stream.stages - 1),
        data_(stream.transport == Transport::BulkStore ? "out" : "in"),
        first_(assembly.block * room_ + assembly.reserve(data_, room_ * assembly.kernel.blocks)) {
    declare();
  }

  Statement code() const {
    const Schedule& schedule = stream_.schedule;
    const int tiles = stream_.tiles;
    Statements body{let("first", first_), let("slot", slot_read())};
    if (stream_.has_roles()) {
      body.push_back(when(is_at_least(t_, readers_), {over_tiles(0, tiles, schedule.producer, 0)}));
      body.push_back(when(is_less(t_, readers_), {over_tiles(0, tiles, schedule.loop, 0)}));
    } else {
      const int ahead = schedule.prologue.empty() ? 0 : ahead_;
      if (ahead > 0) body.push_back(over_tiles(0, ahead, schedule.prologue, 0));
      body.push_back(over_tiles(0, tiles - ahead, schedule.loop, ahead));
      if (ahead > 0) body.push_back(over_tiles(tiles - ahead, tiles, schedule.epilogue, 0));
    }
    for (const Step step : schedule.closing) append(body, statements_of(step, 0, 0));
    return part(fmt::format("{} tiles through {} stage{}; the mapping is {}", tiles, stream_.stages,
                            stream_.stages > 1 ? "s" : "", to_string(stream_.mapping)),
                body);
  }

 private:
  int slot_count() const {
    if (stream_.has_roles()) return stream_.has_copier_threads() ? kWarpThreads : readers_;
    if (!stream_.predicated) return readers_;
    const Extent& block = assembly_.kernel.block;
    return block.y > 1 ? static_cast<int>(block.x) : readers_ / 2;
  }

  bool has(Step step) const {
    const Schedule& schedule = stream_.schedule;
    return std::ranges::count(schedule.loop, step) + std::ranges::count(schedule.producer, step) > 0;
  }

  void declare() {
    const Transport transport = stream_.transport;
    const bool is_bulk_load = transport == Transport::BulkLoad || transport == Transport::Tensor;
    assembly_.needs_proxy_fence |= is_bulk_load;
    stages_ = assembly_.add_shared("stages", stream_.stages * stream_.buffers * tile_words_);
    if (is_bulk_load || transport == Transport::Mbarrier || has(Step::ArriveFull))
      full_ = assembly_.add_mbarriers("full", stream_.stages,
                                      is_bulk_load          ? 1
                                      : stream_.has_roles() ? kWarpThreads
                                                            : readers_);
    if (has(Step::WaitEmpty))
      empty_ =
          assembly_.add_mbarriers("empty", stream_.stages, has(Step::Release) ? readers_ : readers_ / kWarpThreads);
    if (stream_.meeting == Meeting::Mbarrier) meeting_ = assembly_.add_mbarriers("meeting", 1, readers_);
    if (stream_.meeting == Meeting::Named) barrier_ = assembly_.reserve_barriers(1);
    if (has(Step::AwaitFull)) barrier_ = assembly_.reserve_barriers(2 * stream_.stages);
    if (transport == Transport::Tensor) build_tensor_map();
  }

  void build_tensor_map() {
    const Value draft = element(assembly_.add_shared("draft", kTensorMapWords), 0);
    map_ = element("maps", assembly_.block * kTensorMapWords +
                               assembly_.reserve("maps", kTensorMapWords * assembly_.kernel.blocks));
    const Statement describe = perform("describe_tensor", {draft, element(data_, first_), length_, tile_words_});
    assembly_.setup.push_back(
        when(is_less(t_, kWarpThreads), {perform("warp_barrier"), when(is_equal(t_, 0), {describe}),
                                         perform("warp_barrier"), perform("publish_tensor_map", {map_, draft})}));
  }

  Value slot_read() const {
    switch (stream_.mapping) {
      case Mapping::Identity: return t_ % slots_;
      case Mapping::Transposed: return t_ % 8 * (slots_ / 8) + t_ % slots_ / 8;
      case Mapping::Rotated: return (t_ + (slots_ / 4 + 1)) % slots_;
      case Mapping::Swizzled: return (t_ ^ t_ / 8 % 8) % slots_;
      case Mapping::Broadcast: return t_ % 8;
      case Mapping::Random: break;
    }
    const std::uint64_t salt = digest_of({assembly_.kernel.name});
    return (t_ + static_cast<int>(salt % 1000)) * (t_ + static_cast<int>(salt / 1000 % 1000)) % 1021 % slots_;
  }

  Statement over_tiles(int from, int to, const Steps& steps, int ahead) const {
    const Value k = variable("k");
    Statements body;
    for (const Step step : steps) append(body, statements_of(step, k, k + ahead));
    const Value start = assembly_.round * stream_.tiles;
    return loop("k", start + from, start + to, body);
  }

  // Within the block's words.
  Value word_of(const Value& tile, int buffer, const Value& index) const {
    return tile * (stream_.buffers * tile_words_) + buffer * tile_words_ + index;
  }
  Value in_stage(const Value& tile, int buffer, const Value& index) const {
    return element(stages_, word_of(tile % stream_.stages, buffer, index));
  }
  Value in_global(const Value& word) const { return element(data_, variable("first") + word); }
  static Value value_of(const Value& word) { return variable("first") + word + 1; }
  Value full(const Value& tile) const { return element(full_, tile % stream_.stages); }
  Value parity(const Value& tile) const { return tile / stream_.stages % 2; }
  // Of the `most` words from this one on, how many there are.
  Value words_left(const Value& word, int most) const {
    return stream_.is_ragged ? operate(Operator::Max, 0, operate(Operator::Min, most, length_ - word)) : most;
  }
  Statement by_leader(Statements body) const {
    return when(is_equal(t_, stream_.has_roles() ? readers_ : 0), std::move(body));
  }

  using WordMaker = std::function<Statement(int buffer, const Value& index)>;
  Statements for_each_word(const Value& slot, const WordMaker& make) const {
    const Value start = slot * slot_words_;
    Statements all;
    for (int buffer = 0; buffer < stream_.buffers; ++buffer)
      all.push_back(make(buffer, slot_words_ == 1 ? start : variable("i")));
    return slot_words_ == 1 ? all : Statements{loop("i", start, start + slot_words_, all)};
  }

  Statements fetch_by_threads(const Value& tile) const {
    Statements copies;
    if (stream_.transport == Transport::Plain) {
      copies = for_each_word(copier_, [&](int buffer, const Value& index) {
        const Value word = word_of(tile, buffer, index);
        return store(in_stage(tile, buffer, index), in_global(word) * words_left(word, 1));
      });
    }
    for (int buffer = 0; buffer < stream_.buffers && stream_.transport != Transport::Plain; ++buffer) {
      const Value word = word_of(tile, buffer, copier_ * slot_words_);
      std::vector<Value> operands{in_stage(tile, buffer, copier_ * slot_words_), in_global(word), stream_.slot_bytes};
      if (stream_.is_ragged) operands.push_back(words_left(word, slot_words_) * 4);
      copies.push_back(perform(stream_.is_ragged ? "copy_or_zero" : "copy_async", operands));
    }
    return stream_.predicated ? Statements{when(is_less(copier_, slots_), copies)} : copies;
  }

  Statements fetch_in_bulk(const Value& tile) const {
    const bool has_map = stream_.transport == Transport::Tensor;
    const int words = stream_.buffers * tile_words_;
    Statements copies{
        perform("mbarrier_expect", {full(tile), (has_map ? words : words_left(tile * words, words)) * 4})};
    for (int buffer = 0; buffer < stream_.buffers; ++buffer) {
      const Value word = word_of(tile, buffer, 0);
      const Value to = in_stage(tile, buffer, 0);
      copies.push_back(
          has_map ? perform("tensor_load", {to, map_, word, full(tile)})
                  : perform("bulk_load", {to, in_global(word), words_left(word, tile_words_) * 4, full(tile)}));
    }
    return {by_leader(copies)};
  }

  Statements send(const Value& tile) const {
    Statements copies;
    for (int buffer = 0; buffer < stream_.buffers; ++buffer) {
      const Value word = word_of(tile, buffer, 0);
      copies.push_back(
          perform("bulk_store", {in_global(word), in_stage(tile, buffer, 0), words_left(word, tile_words_) * 4}));
    }
    copies.push_back(perform("bulk_commit"));
    return {by_leader(copies)};
  }

  // The weights pick the first word of the thread's column, and count its second byte 255 times.
  Statements multiply(const Value& tile) const {
    Statements products;
    for (int buffer = 0; buffer < stream_.buffers; ++buffer) {
      const Value word = value_of(word_of(tile, buffer, t_ % 4 * 8));
      products.push_back(expect(call("product_with", {in_stage(tile, buffer, 0), is_equal(t_ % 4, 0) * 0xFF01}),
                                word % 256 + word / 256 % 256 * 255));
    }
    return products;
  }

  Statements consume(const Value& tile) const {
    if (stream_.multiplies) return multiply(tile);
    const bool pads = stream_.has_copier_threads() || stream_.transport == Transport::Tensor;
    return for_each_word(variable("slot"), [&](int buffer, const Value& index) {
      const Value word = word_of(tile, buffer, index);
      const Value found = stream_.transport == Transport::BulkStore ? in_global(word) : in_stage(tile, buffer, index);
      if (!stream_.is_ragged) return expect(found, value_of(word));
      return pads ? expect(found, is_less(word, length_) * value_of(word))
                  : when(is_less(word, length_), {expect(found, value_of(word))});
    });
  }

  Statements meet() const {
    switch (stream_.meeting) {
      case Meeting::Block: return {perform("block_barrier")};
      case Meeting::Named: return {perform("named_barrier", {barrier_, readers_})};
      case Meeting::Vote: return {perform("voting_barrier")};
      case Meeting::Mbarrier: return {perform("mbarrier_meet", {element(meeting_, 0)})};
      case Meeting::Cluster: return {perform("cluster_arrive"), perform("cluster_wait")};
      case Meeting::Warp: return {perform("warp_barrier")};
      case Meeting::None: break;
    }
    return {};
  }

  Statement wait_until_empty(const Value& tile) const {
    const Value old = tile - stream_.stages;
    const Statement wait = when(is_at_least(tile, stream_.stages),
                                {perform("mbarrier_wait", {element(empty_, tile % stream_.stages), parity(old)})});
    return stream_.has_copier_threads() ? wait : by_leader({wait});
  }

  Statement between_roles(std::string_view primitive, const Value& tile, bool is_full) const {
    return perform(primitive, {tile % stream_.stages + (barrier_ + (is_full ? 0 : stream_.stages)), assembly_.threads});
  }

  Statements statements_of(Step step, const Value& tile, const Value& fetched) const {
    const Value last_tile = assembly_.round * stream_.tiles + (stream_.tiles - 1);
    const auto wait_full = [&] { return perform("mbarrier_wait", {full(tile), parity(tile)}); };
    const auto release = [&] { return perform("mbarrier_arrive", {element(empty_, tile % stream_.stages)}); };
    switch (step) {
      case Step::Fetch: return stream_.has_copier_threads() ? fetch_by_threads(fetched) : fetch_in_bulk(fetched);
      case Step::Commit: return {perform("commit_group")};
      case Step::Wait: return {perform("wait_group", {ahead_})};
      case Step::WaitEarly: return {perform("wait_group", {ahead_ - 1})};
      case Step::WaitLoosely: return {perform("wait_group", {ahead_ + 1})};
      case Step::WaitNewest: return {perform("wait_group", {0})};
      case Step::WaitAll: return {perform("wait_all")};
      case Step::Meet: return meet();
      case Step::WarpSync: return {perform("warp_barrier")};
      case Step::Consume: return consume(tile);
      case Step::ProxyFence: return {perform("proxy_fence")};
      case Step::LeaderFences: return {by_leader({perform("proxy_fence")})};
      case Step::ArriveAfterCopies: return {perform("arrive_after_copies", {full(fetched)})};
      case Step::ArriveFull: return {perform("mbarrier_arrive", {full(fetched)})};
      case Step::WaitFull: return {wait_full()};
      case Step::LeaderWaitsFull: return {when(is_equal(t_, 0), {wait_full()})};
      case Step::WaitForParityZero: return {perform("mbarrier_wait_briefly", {full(tile), 0})};
      case Step::WaitEmpty: return {wait_until_empty(fetched)};
      case Step::Release: return {release()};
      case Step::LaneReleases: return {when(is_equal(t_ % kWarpThreads, 0), {release()})};
      case Step::SignalFull: return {between_roles("named_arrive", tile, true)};
      case Step::AwaitFull: return {between_roles("named_barrier", tile, true)};
      case Step::SignalEmpty:
        return {when(is_less(tile, all_tiles_ - stream_.stages), {between_roles("named_arrive", tile, false)})};
      case Step::AwaitEmpty:
        return {when(is_at_least(tile, stream_.stages), {between_roles("named_barrier", tile, false)})};
      case Step::Produce:
        return for_each_word(t_, [&](int buffer, const Value& index) {
          return store(in_stage(tile, buffer, index), value_of(word_of(tile, buffer, index)));
        });
      case Step::Send: return send(tile);
      case Step::WaitRead: return {perform("bulk_wait_read", {ahead_})};
      case Step::WaitAllRead: return {perform("bulk_wait_read", {0})};
      case Step::WaitWritten: return {perform("bulk_wait", {0})};
      case Step::ReadBack: break;
    }
    // The newest first, which is the likeliest to be late.
    return {loop("k", 0, stream_.tiles, consume(last_tile - variable("k")))};
  }

  const Stream& stream_;
  Assembly& assembly_;
  const Value t_;
  const int readers_;
  const Value copier_;  // the number of its slot
  const int slots_;
  const int slot_words_;
  const int tile_words_;  // in each buffer
  const int all_tiles_;
  const int room_;  // words of each block
  const int length_;
  const int ahead_;
  const std::string data_;
  const Value first_;
  std::string stages_;
  std::string full_;
  std::string empty_;
  std::string meeting_;
  int barrier_ = 0;
  Value map_ = 0;
};

}  // namespace

std::string_view to_string(Mapping mapping) {
  constexpr std::array<std::string_view, kMappings.size()> kNames = {"identity", "transposed", "rotated",
                                                                     "xor",      "broadcast",  "random"};
  return kNames[static_cast<std::size_t>(mapping)];
}

bool Stream::has_copier_threads() const {
  return transport == Transport::Plain || transport == Transport::Groups || transport == Transport::Mbarrier;
}

Reach Stream::reach() const {
  if (predicated || has_roles() || !has_copier_threads()) return Reach::WholeBlock;
  if (mapping == Mapping::Identity) return Reach::OwnThread;
  return mapping == Mapping::Swizzled ? Reach::OwnWarp : Reach::WholeBlock;
}

Statement code_of(const Stream& stream, Assembly& assembly) { return StreamWriter(stream, assembly).code(); }

}  // namespace fenceline::kernels
