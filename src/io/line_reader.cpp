#include "io/line_reader.h"

#include <iconv.h>

#include <algorithm>

#include <cstring>
#include "core/fail.h"
#include "core/text.h"
#include "core/unicode.h"
#include "io/limits.h"

namespace graphfit {
namespace {

/// Nothing if `text` is not valid in `encoding`.
std::optional<std::string> to_utf8(std::string text, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string converted(3 * text.size(), '\0');
  char* in = text.data();
  char* out = converted.data();
  size_t in_left = text.size();
  size_t out_left = converted.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  converted.resize(converted.size() - out_left);
  return in_left == 0 ? std::optional(std::move(converted)) : std::nullopt;
}

/// By its byte-order mark, or else by the zeros beside its first letters. Null for any other text.
const char* wide_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return "UTF-16";
  if (start.size() < 4 || (start[0] == 0) == (start[1] == 0) || (start[0] == 0) != (start[2] == 0) ||
      (start[1] == 0) != (start[3] == 0))
    return nullptr;
  return start[0] == 0 ? "UTF-16BE" : "UTF-16LE";
}

}  // namespace

LineReader::LineReader(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {
  refill();
  if (buffer_.starts_with("\xEF\xBB\xBF")) position_ = 3;
  if (const char* encoding = wide_encoding(buffer_)) {
    auto converted = to_utf8(buffer_ + stream_->read_all(), encoding);
    if (!converted) fail("{}: starts as UTF-16 but is not valid UTF-16. Save it as UTF-8.", name());
    buffer_ = std::move(*converted);
    exhausted_ = true;
  }
  if (buffer_.find('\0') != std::string::npos) fail("{}: is not a text file. Save it as UTF-8 text.", name());
}

void LineReader::refill() {
  buffer_.erase(0, position_);
  position_ = 0;
  const size_t wanted = std::max(size_t{1} << 16U, buffer_.size());  // doubling keeps a very long line linear
  buffer_.resize(buffer_.size() + wanted);
  const size_t count = stream_->read(std::span(buffer_).last(wanted));
  buffer_.resize(buffer_.size() - wanted + count);
  exhausted_ = count < wanted;
}

bool LineReader::next() {
  std::string_view rest;
  size_t length = 0;
  for (;; refill()) {
    rest = std::string_view(buffer_).substr(position_);
    length = std::strcspn(buffer_.c_str() + position_, "\r\n");
    if (length < rest.size() && rest[length] == '\0')
      fail("{}:{}: holds a zero byte, so it is damaged or no text.", name(), number_ + 1);
    if (length > limit::line_bytes) fail("{}:{}: is longer than 1 GiB. Break it into lines.", name(), number_ + 1);
    if (exhausted_ || length + 1 < rest.size()) break;  // the byte after a CR must be in view
  }
  if (rest.empty()) return false;
  position_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
  line_ = rest.substr(0, length);
  ++number_;
  if (is_ascii(line_)) return true;
  if (line_.starts_with("\xEF\xBB\xBF")) line_.remove_prefix(3);  // where files were joined
  if (is_utf8(line_)) return true;
  for (const char* encoding : {"WINDOWS-1252", "ISO-8859-1"}) {
    if (auto converted = to_utf8(std::string(line_), encoding)) {
      converted_ = std::move(*converted);
      line_ = converted_;
      return true;
    }
  }
  fail("{}: is in an unknown encoding. Save the file as UTF-8.", place());
}

bool LineReader::next_filled() {
  while (next()) {
    if (!trim(line_).empty()) return true;
  }
  return false;
}

std::string read_text(std::unique_ptr<ByteStream> stream) {
  std::string text;
  for (LineReader lines(std::move(stream)); lines.next();) (text += lines.line()) += '\n';
  return text;
}

}  // namespace graphfit
