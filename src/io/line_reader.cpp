#include "io/line_reader.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/text.h"
#include "core/unicode.h"
#include "io/limits.h"
#include "io/text_encoding.h"

namespace graphfit {

LineReader::LineReader(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {
  refill();
  std::string encoding = evident_encoding(buffer_);
  if (!encoding.starts_with("UTF") && !stream_->encoding().empty()) encoding = stream_->encoding();
  if (!encoding.empty() && encoding != "UTF-8") {
    std::optional<std::string> text = decoded(buffer_ + stream_->read_all(), encoding);
    if (!text)
      fail("{}: is not valid {}, or is over 2 GiB. Correct data.encoding, or save it as UTF-8.", name(), encoding);
    buffer_ = std::move(*text);
    exhausted_ = true;
  }
  if (buffer_.starts_with("\xEF\xBB\xBF")) position_ = 3;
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
  if (converted_.empty()) {
    warn(fmt::format(
        "{}: is not UTF-8, so it is read as Windows-1252. For data in another encoding, set data.encoding, such "
        "as to gbk or shift_jis.",
        place()));
  }
  line_ = converted_ = decoded(line_, "windows-1252").value();  // which has a character for every byte
  return true;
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
