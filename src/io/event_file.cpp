// An event is a protocol buffer with five fields in all, which does not warrant the library.

#include "io/event_file.h"

#include <bit>
#include <boost/crc.hpp>
#include <chrono>

namespace graphfit {
namespace {

template <class Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  return bytes + static_cast<char>(number);
}

enum WireType : uint8_t { whole_number = 0, eight_bytes = 1, with_length = 2, four_bytes = 5 };

std::string proto_field(unsigned number, WireType type, const std::string& bytes) {
  return varint(number << 3U | type) + (type == with_length ? varint(bytes.size()) : "") + bytes;
}

std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> castagnoli;
  castagnoli.process_bytes(bytes.data(), bytes.size());
  return bytes + little_endian(std::rotr(static_cast<uint32_t>(castagnoli.checksum()), 15) + 0xA282EAD8U);
}

std::string framed_event(const std::string& fields) {
  const double now = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  const std::string event = proto_field(1, eight_bytes, little_endian(now)) + fields;
  return with_checksum(little_endian<uint64_t>(event.size())) + with_checksum(event);
}

}  // namespace

std::string event_file_header() { return framed_event(proto_field(3, with_length, "brain.Event:2")); }

std::string event_record(int64_t step, const std::vector<std::pair<std::string, double>>& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += proto_field(
        1, with_length,
        proto_field(1, with_length, tag) + proto_field(2, four_bytes, little_endian(static_cast<float>(value))));
  }
  return framed_event(proto_field(2, whole_number, varint(step)) + proto_field(5, with_length, summary));
}

}  // namespace graphfit
