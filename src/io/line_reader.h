#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/byte_stream.h"

namespace graphfit {

/// The lines of a text file as UTF-8, whatever its line ends. Where its encoding is neither evident nor given with the
/// stream, a line that is not UTF-8 is Windows-1252.
class LineReader {
 public:
  explicit LineReader(std::unique_ptr<ByteStream> stream);

  /// Moves to the next line; false at the end.
  bool next();
  /// Moves to the next line that holds more than white space.
  bool next_filled();

  /// Valid until the next move.
  std::string_view line() const { return line_; }
  int64_t number() const { return number_; }
  /// Some of what follows, not yet decoded.
  std::string_view upcoming() const { return std::string_view(buffer_).substr(position_); }
  const std::string& name() const { return stream_->name(); }
  /// "nodes.csv:12"
  std::string place() const { return name() + ":" + std::to_string(number_); }

 private:
  void refill();

  std::unique_ptr<ByteStream> stream_;
  std::string buffer_;
  size_t position_ = 0;
  bool exhausted_ = false;
  std::string converted_;
  std::string_view line_;
  int64_t number_ = 0;
};

/// All of a text file, read in that way.
std::string read_text(std::unique_ptr<ByteStream> stream);

}  // namespace graphfit
