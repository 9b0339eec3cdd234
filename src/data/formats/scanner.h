#pragma once

#include <string>

#include "core/fail.h"
#include "core/text.h"
#include "io/line_reader.h"

namespace graphfit {

/// A place in the text of a file.
class Scanner {
 public:
  explicit Scanner(std::unique_ptr<ByteStream> stream) : file_(stream->name()), text_(read_text(std::move(stream))) {}

  const std::string& file() const { return file_; }
  int64_t line() const { return line_; }
  std::string_view rest() const { return std::string_view(text_).substr(position_); }

  std::string_view take(size_t count) {
    const std::string_view taken = rest().substr(0, count);
    line_ += std::ranges::count(taken, '\n');
    position_ += taken.size();
    return taken;
  }

  template <class Belongs>
  std::string_view take_while(const Belongs& belongs) {
    const std::string_view ahead = rest();
    return take(std::ranges::find_if_not(ahead, belongs) - ahead.begin());
  }

  /// What lies before `end`, which is passed over.
  std::string_view take_until(std::string_view end, std::string_view opening) {
    const size_t length = rest().find(end);
    if (length == std::string_view::npos) fail("{}:{}: {} opens here and never closes.", file_, line_, opening);
    return take(length + end.size()).substr(0, length);
  }

  bool accept(std::string_view expected) { return rest().starts_with(expected) && !take(expected.size()).empty(); }

  /// Also comments from # to the end of the line.
  void skip_space() {
    for (take_while(is_space); accept("#"); take_while(is_space)) take_until("\n", "a comment");
  }

  [[noreturn]] void fail_expecting(std::string_view wanted) const {
    fail("{}:{}: needs {} here, but {}.", file_, line_, wanted,
         rest().empty() ? "the file ends" : "has " + excerpt(rest().substr(0, rest().find('\n'))));
  }

  static bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

 private:
  std::string file_;
  std::string text_;
  size_t position_ = 0;
  int64_t line_ = 1;
};

}  // namespace graphfit
