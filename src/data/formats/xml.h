#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/byte_stream.h"

namespace graphfit {

struct XmlTag {
  std::string_view name;  ///< without its namespace
  const char** attributes;
  int64_t line;

  /// Empty if it has none.
  std::string get(std::string_view attribute) const;
};

/// Hears of the parts of an XML file in their order. It may throw.
class XmlListener {
 public:
  virtual ~XmlListener() = default;
  virtual void open(const XmlTag& tag) = 0;
  virtual void add_text(std::string_view text) = 0;
  virtual void close() = 0;
};

/// `root` is the name of the outermost element in a file of that `format`.
void read_xml(std::unique_ptr<ByteStream> stream, std::string_view root, std::string_view format,
              XmlListener& listener);

}  // namespace graphfit
