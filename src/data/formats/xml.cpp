#include "data/formats/xml.h"

#include <expat.h>

#include <algorithm>
#include <span>

#include "core/fail.h"
#include "core/text.h"
#include "io/limits.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

class XmlParser {
 public:
  XmlParser(std::string file, std::string_view root, std::string_view format, XmlListener& listener)
      : file_(std::move(file)), root_(root), format_(format), listener_(listener) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), guarded<&XmlParser::open, const char*, const char**>,
                          guarded<&XmlParser::close, const char*>);
    XML_SetCharacterDataHandler(parser_.get(), guarded<&XmlParser::add_text, const char*, int>);
  }

  void parse(std::string_view text) {
    constexpr size_t piece = 1 << 26;
    skipped_lines_ = std::count(text.begin(), trim(text).begin(), '\n');  // XML allows none before its declaration
    for (text = trim(text);; text.remove_prefix(piece)) {
      const bool is_last = text.size() <= piece;
      const std::span<const char> next = std::span(text).first(std::min(piece, text.size()));
      const auto status = XML_Parse(parser_.get(), next.data(), static_cast<int>(next.size()), is_last ? 1 : 0);
      if (failure_) std::rethrow_exception(failure_);
      if (status != XML_STATUS_OK)
        fail("{}:{}: is not valid XML: {}.", file_, line(), XML_ErrorString(XML_GetErrorCode(parser_.get())));
      if (is_last) return;
    }
  }

 private:
  /// No exception may pass through Expat.
  template <auto Handle, class... Arguments>
  static void guarded(void* user, Arguments... arguments) {
    auto& self = *static_cast<XmlParser*>(user);
    try {
      if (!self.failure_) (self.*Handle)(arguments...);
    } catch (const std::exception&) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  int64_t line() const { return skipped_lines_ + static_cast<int64_t>(XML_GetCurrentLineNumber(parser_.get())); }

  void open(const char* qualified, const char** attributes) {
    const std::string_view name(qualified);
    const XmlTag tag{name.substr(name.find(':') + 1), attributes, line()};
    if (depth_ == 0 && tag.name != root_)
      fail("{}:{}: is XML, but not {}: it starts with <{}>.", file_, line(), format_, tag.name);
    limit::check_nesting(depth_++, file_, line());
    listener_.open(tag);
  }
  void add_text(const char* text, int length) { listener_.add_text({text, static_cast<size_t>(length)}); }
  void close(const char* /*name*/) {
    --depth_;
    listener_.close();
  }

  std::string file_;
  std::string_view root_;
  std::string_view format_;
  XmlListener& listener_;
  // The text is UTF-8 by now, whatever its declaration says.
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate("UTF-8"), &XML_ParserFree};
  std::exception_ptr failure_;
  int64_t skipped_lines_ = 0;
  int64_t depth_ = 0;
};

/// Expat itself knows only Unicode and Latin-1.
void take_declared_encoding(ByteStream& stream) {
  const std::string start = stream.peek(200);
  const size_t key = start.substr(0, start.find("?>")).find("encoding");
  const size_t quote = start.find_first_of("\"'", key);
  if (!stream.encoding().empty() || start.find("<?xml") > key || quote == std::string::npos) return;
  const std::string declared = start.substr(quote + 1, start.find(start[quote], quote + 1) - quote - 1);
  if (!lower_case(declared).starts_with("utf") && lower_case(declared) != "us-ascii") stream.set_encoding(declared);
}

}  // namespace

std::string XmlTag::get(std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (attribute == pair[0]) return pair[1];
  }
  return "";
}

void read_xml(std::unique_ptr<ByteStream> stream, std::string_view root, std::string_view format,
              XmlListener& listener) {
  XmlParser parser(stream->name(), root, format, listener);
  take_declared_encoding(*stream);
  parser.parse(read_text(std::move(stream)));
}

}  // namespace graphfit
