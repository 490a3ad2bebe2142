// What a call returns. The runtime and the driver number these alike.
#pragma once

namespace fenceline::runner::stand_in {

enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidConfiguration = 9,
  InvalidPitch = 12,
  InvalidSymbol = 13,
  InvalidDirection = 21,
  InvalidFunction = 98,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoImage = 209,
  UnsupportedLimit = 215,
  InvalidPtx = 218,
  FileNotFound = 301,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchTimeout = 702,
  PeerAlreadyEnabled = 704,
  PeerNotEnabled = 705,
  Assert = 710,
  AlreadyRegistered = 712,
  NotRegistered = 713,
  LaunchFailure = 719,
  CooperativeTooLarge = 720,
  NotSupported = 801,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureMerge = 902,
  CaptureUnmatched = 903,
  CaptureUnjoined = 904,
  CaptureIsolation = 905,
  CaptureImplicit = 906,
  CapturedEvent = 907,
  UpdateFailure = 910,
  InvalidClusterSize = 912,
};

// Thrown to end the current call.
struct Refusal {
  Status status;
};

inline void require(bool holds, Status otherwise = Status::InvalidValue) {
  if (!holds) throw Refusal{otherwise};
}

// What a pointer argument points to.
template <typename Value>
Value& given(Value* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

// For a result that the caller may leave out.
template <typename Value, typename Result>
void offer(Value* pointer, const Result& result) {
  if (pointer != nullptr) *pointer = result;
}

struct StatusText {
  Status status;
  const char* runtime_name;
  const char* driver_name;  // null if the driver says InvalidValue instead
  const char* meaning;
};

// Null for a status that the stand-in never returns.
const StatusText* text_of(Status status);

}  // namespace fenceline::runner::stand_in
