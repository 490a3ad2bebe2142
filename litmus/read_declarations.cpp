#include <fmt/core.h>

#include <algorithm>

#include "litmus/reader.h"
#include "litmus/wording.h"

namespace fenceline::litmus {
namespace {

// One of PTX's types, or of C's, as herd's tests have them.
std::optional<int> declared_bytes(std::string_view type) {
  if (type == "int") return 4;
  if (!type.ends_with("_t")) return type_bytes(type);
  type.remove_suffix(2);
  if (type.starts_with('u')) type.remove_prefix(1);
  return type.starts_with("int") ? type_bytes(fmt::format("b{}", type.substr(3))) : std::nullopt;
}

}  // namespace

void Reader::read_declarations() {
  scanner_.expect("{", "and the initial state");
  while (!scanner_.accept("}")) {
    if (scanner_.accept(";")) continue;
    const Token first = scanner_.peek();
    if (numbered(first.text, 'p') == 0 && scanner_.peek_second().is("@")) {
      scanner_.fail_expecting("'}' to close the initial state");
    }
    read_declaration();
    if (!scanner_.peek().is("}")) scanner_.expect(";", "after a declaration");
  }
  scanner_.accept(";");
}

void Reader::read_declaration() {
  if (scanner_.peek_second().is(":")) return read_register_value();
  Location location;
  bool placed = false;
  std::optional<int> bytes;
  // A keyword is one only before another word, so that a location may be called `event`.
  while (scanner_.peek_second().kind == Token::Kind::Word) {
    const Token keyword = scanner_.name("a declaration");
    const bool blocking = keyword.is("blocking");
    if (blocking) scanner_.expect("stream", "after 'blocking'");
    const bool plain = !placed && !location.sync_memops && !bytes;
    const auto space =
        EnumSet{Space::Global, Space::Shared, Space::Pinned, Space::Mapped, Space::Pageable, Space::Tmem}.named(
            lower_case(keyword.text));
    if (plain && (blocking || keyword.is("stream"))) {
      return test_.streams.push_back(
          {std::string(new_name("a stream").text), blocking ? StreamKind::Blocking : StreamKind::NonBlocking});
    }
    if (plain && keyword.is("event")) return test_.events.push_back(std::string(new_name("an event").text));
    if (plain && keyword.is("handle")) return test_.handles.push_back(std::string(new_name("a handle").text));
    if (keyword.is("sync_memops")) {
      location.sync_memops = true;
    } else if (!bytes && declared_bytes(lower_case(keyword.text))) {
      bytes = declared_bytes(lower_case(keyword.text));
    } else if (!placed && (space || keyword.is("mbarrier"))) {
      location.space = space.value_or(Space::Shared);
      location.is_mbarrier = !space;
      placed = true;
    } else {
      scanner_.fail(keyword.cell, keyword.quoted() +
                                      " cannot stand here; a declaration starts with a name or with one of shared, "
                                      "mbarrier, tmem, pinned, mapped, pageable, sync_memops, b8, b16, b32, b64, b128, "
                                      "stream, blocking stream, event or handle");
    }
  }
  if (!location.is_mbarrier) location.bytes = bytes.value_or(4);
  if (location.is_mbarrier && bytes.value_or(8) != 8)
    scanner_.fail(scanner_.peek().cell, "an mbarrier has 64 bits; remove the size");
  read_location(location);
}

void Reader::read_register_value() {
  RegisterValue initial{.thread = scanner_.next()};
  scanner_.next();
  if (gpu_ptx_) return read_gpu_ptx_register(initial.thread);
  initial.number = read_register();
  scanner_.expect("=", "and the register's initial value");
  if (!scanner_.at_constant()) scanner_.fail_expecting("a number (a register cannot hold an address)");
  initial.value = scanner_.constant();
  register_values_.push_back(initial);
}

void Reader::apply_register_values() {
  for (const RegisterValue& initial : register_values_) {
    const int thread = thread_number(initial.thread);
    if (gpu_ptx_) {
      gpu_ptx_->threads[thread].declared.insert(initial.number);
      if (initial.address != kNone) gpu_ptx_->threads[thread].addresses[initial.number] = {initial.address};
      if (initial.value == 0) continue;
    }
    auto& registers = test_.threads[thread].initial_registers;
    if (registers.emplace(initial.number, initial.value).first->second != initial.value) {
      scanner_.fail(initial.thread.cell,
                    fmt::format("r{} already has another initial value; keep one", initial.number));
    }
  }
}

void Reader::read_location(Location location) {
  // In GPU_PTX a register may have taken the address of a location before its value is given.
  if (const int known = find_location(scanner_.peek().text); gpu_ptx_ && known != kNone) {
    const Cell cell = scanner_.next().cell;
    scanner_.expect("=", "and the location's initial value");
    test_.locations[known].bytes = location.bytes;
    test_.locations[known].initial = fitted(scanner_.constant(), location.bytes, cell);
    return;
  }
  const Token name = new_name("a location");
  location.name = name.text;
  const bool valued = scanner_.accept("=");
  if (location.is_mbarrier) {
    if (!valued) scanner_.fail_expecting("'=' and the arrival count");
    location.initial = scanner_.number("an arrival count", 1, (1 << 20) - 1);
  } else if (valued) {
    const int other = find_location(scanner_.peek().text);
    if (other != kNone) scanner_.next();
    const Cell cell = scanner_.peek().cell;
    location.initial =
        fitted(other == kNone ? scanner_.constant() : test_.locations[other].initial, location.bytes, cell);
  }
  if (scanner_.accept("@")) {
    const Cell cell = scanner_.peek().cell;
    if (scanner_.accept("cta")) {
      if (!is_in_block(location)) scanner_.fail(cell, "only a shared or tmem location or an mbarrier has a block");
      location.cta = scanner_.number("a cta number", 0, kLargestNumber);
    } else if (valued || location.space != Space::Global || location.sync_memops || location.bytes != 4) {
      scanner_.fail_expecting("'cta N' (an alias has no value, size or space of its own)");
    } else {
      read_alias(location);
    }
  }
  add_location(location, name.cell);
}

void Reader::read_alias(Location& location) {
  const auto proxy =
      EnumSet{Proxy::Generic, Proxy::Texture, Proxy::Surface, Proxy::Constant}.named(lower_case(scanner_.peek().text));
  if (!proxy) scanner_.fail_expecting("generic, texture, surface or constant");
  scanner_.next();
  scanner_.expect("aliases", "and a location");
  const Token target = scanner_.peek();
  if (target.text == location.name) scanner_.fail(target.cell, "a location cannot alias itself; name another");
  const int other = location_operand();
  if (test_.locations[other].is_mbarrier) scanner_.fail(target.cell, "an mbarrier cannot have an alias");
  if (test_.locations[other].space == Space::Tmem) scanner_.fail(target.cell, "tensor memory cannot have an alias");
  const std::string name = location.name;
  location = test_.locations[other];
  location.name = name;
  location.alias_of = other;
  location.alias_proxy = *proxy;
}

Token Reader::new_name(std::string_view what) {
  const Token name = scanner_.name(fmt::format("a name for {}", what));
  const bool is_location = what == "a location";
  // Locations have names of their own: an operand's place says whether it is one.
  const bool taken = is_location ? find_location(name.text) != kNone
                                 : std::ranges::count(test_.streams, name.text, &Stream::name) +
                                           std::ranges::count(test_.events, name.text) +
                                           std::ranges::count(test_.handles, name.text) >
                                       0;
  if (taken) scanner_.fail(name.cell, name.quoted() + " is declared twice; remove or rename one");
  const bool reserved = is_location ? name.text.starts_with('r') && numbered(name.text, 'r')
                                    : name.is("default") || name.is("per_thread") || numbered(name.text, 'p');
  if (reserved) {
    scanner_.fail(name.cell, fmt::format("{} has a meaning already and cannot name {}", name.quoted(), what));
  }
  if (test_.streams.size() + test_.events.size() + test_.handles.size() >= kMostNames) {
    scanner_.fail(name.cell, fmt::format("a test may have at most {} streams, events and handles", kMostNames));
  }
  return name;
}

int Reader::add_location(Location location, Cell cell) {
  if (test_.locations.size() == kMostNames) {
    scanner_.fail(cell, fmt::format("a test may have at most {} locations", kMostNames));
  }
  test_.locations.push_back(std::move(location));
  origins_.locations.push_back(cell);
  return static_cast<int>(test_.locations.size()) - 1;
}

}  // namespace fenceline::litmus
