#include "analysis/recording/format.h"

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "support/error.h"

namespace fenceline {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchShape, grid, block, cluster, shared_bytes)
}  // namespace fenceline

namespace fenceline::recording {

NLOHMANN_JSON_SERIALIZE_ENUM(MemoryKind, {{MemoryKind::Device, "device"},
                                          {MemoryKind::Pinned, "pinned"},
                                          {MemoryKind::Managed, "managed"},
                                          {MemoryKind::StreamOrdered, "stream_ordered"},
                                          {MemoryKind::Variable, "variable"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Synchronize::With, {{Synchronize::With::Device, "device"},
                                                 {Synchronize::With::Stream, "stream"},
                                                 {Synchronize::With::Event, "event"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Device, name, arch, multiprocessors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Module, module, ptx, library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Allocate, address, bytes, kind, stream, module, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Free, address, stream)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CreateMemory, handle, multicast_gpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MapMemory, address, bytes, offset, handle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BindMulticast, multicast, offset, memory, memory_offset, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pitched, address, row_pitch, slice_pitch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, to, from, bytes, rows, slices, stream, is_async)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Memset, to, bytes, rows, stream, is_async)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contents, address, blob)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, module, kernel, shape, stream, is_cooperative, is_programmatic, parameters,
                                   contents, ticket)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LateContents, ticket, contents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMap, encoded, address, sizes, strides, box, element_strides, data_type,
                                   interleave, swizzle, fill, lower_corner, upper_corner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CreateStream, stream, is_non_blocking)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordEvent, event, stream)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WaitEvent, event, stream)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Synchronize, with, handle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostFunction, stream, function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostAccess, address, bytes, writes, function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unsupported, name, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, object, offset, file, line, function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, number, frames)
void to_json(nlohmann::json& json, const GraphNode& node);
void from_json(const nlohmann::json& json, GraphNode& node);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchGraph, stream, nodes)

namespace {

// By the alternatives of Action.
constexpr std::array<const char*, std::variant_size_v<Action>> kActionKeys = {
    "gpu",         "module",      "allocate",      "free",          "copy",       "memset",        "launch",
    "contents",    "tensor_map",  "create_stream", "record_event",  "wait_event", "synchronize",   "host_function",
    "host_access", "unsupported", "launch_graph",  "create_memory", "map_memory", "bind_multicast"};

template <typename Kind>
constexpr const char* kKeyOf = kActionKeys[boost::mp11::mp_find<Action, Kind>::value];

// JSON holds only text, so raw bytes are written in hexadecimal.
std::string hex_of_bytes(const std::string& bytes) { return boost::algorithm::hex_lower(bytes); }
std::string bytes_of_hex(const std::string& hex) { return boost::algorithm::unhex(hex); }

template <typename Kind, typename Convert>
Kind with_bytes_converted(Kind action, const Convert& convert) {
  if constexpr (std::is_same_v<Kind, Launch>) {
    for (std::string& parameter : action.parameters) parameter = convert(parameter);
  }
  if constexpr (std::is_same_v<Kind, TensorMap>) action.encoded = convert(action.encoded);
  return action;
}

template <typename Variant>
void put_action(nlohmann::json& json, const Variant& action) {
  std::visit(
      [&]<typename Kind>(const Kind& each) {
        if constexpr (!std::is_same_v<Kind, std::monostate>) {
          json[kKeyOf<Kind>] = with_bytes_converted(each, hex_of_bytes);
        }
      },
      action);
}

template <typename Variant>
bool take_action(const nlohmann::json& json, Variant& action) {
  bool is_found = false;
  boost::mp11::mp_for_each<boost::mp11::mp_remove<Variant, std::monostate>>([&]<typename Kind>(const Kind&) {
    if (const auto found = json.find(kKeyOf<Kind>); found != json.end()) {
      action = with_bytes_converted(found->template get<Kind>(), bytes_of_hex);
      is_found = true;
    }
  });
  return is_found;
}

}  // namespace

void to_json(nlohmann::json& json, const GraphNode& node) {
  json = {{"after", node.after}, {"site", node.site}, {"device", node.device}};
  put_action(json, node.work);
}

void from_json(const nlohmann::json& json, GraphNode& node) {
  take_action(json, node.work);
  json.at("after").get_to(node.after);
  json.at("site").get_to(node.site);
  json.at("device").get_to(node.device);
}

std::string text_of(const Line& line) {
  nlohmann::json json;
  if (const Call* call = std::get_if<Call>(&line)) {
    json = {{"name", call->name}, {"device", call->device}, {"thread", call->thread}, {"site", call->site}};
    put_action(json, call->action);
  } else {
    json = std::get<Site>(line);
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Line parse_line(std::string_view text) try {
  const nlohmann::json json = nlohmann::json::parse(text);
  if (json.contains("frames")) return json.get<Site>();
  Call call{{}, json.at("name"), json.at("device"), json.at("thread"), json.at("site")};
  if (!take_action(json, call.action)) throw InputError("the line names no known call");
  return call;
} catch (const nlohmann::json::exception& error) {
  throw InputError(error.what());
} catch (const boost::algorithm::hex_decode_error&) {
  throw InputError("bytes are not in hexadecimal");
}

}  // namespace fenceline::recording
