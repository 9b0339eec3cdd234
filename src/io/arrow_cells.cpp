// Types go by the format strings of Arrow's C data interface.

#include "io/arrow_cells.h"

#include <c10/util/Half.h>
#include <unicode/timezone.h>

#include <chrono>
#include <cmath>
#include <cstring>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

using StoredKind = StoredColumn::Kind;

/// The rows of an array, each by its place in the buffers.
class ArrowCells {
 public:
  ArrowCells(const ArrowSchema& type, const ArrowArray& array) : type_(type), array_(array), format_(type.format) {}

  int64_t place(int64_t row) const { return array_.offset + row; }
  bool is_null(int64_t at) const {
    return format_[0] == 'n' || (array_.null_count != 0 && array_.buffers[0] != nullptr && !bit(0, at));
  }
  ArrowCells dictionary() const { return {*type_.dictionary, *array_.dictionary}; }
  ArrowCells items() const { return {*type_.children[0], *array_.children[0]}; }

  int64_t integer(int64_t at) const {
    switch (format_[0]) {
      case 'l':
        return value<int64_t>(at);
      case 'i':
        return value<int32_t>(at);
      case 's':
        return value<int16_t>(at);
      case 'c':
        return static_cast<int64_t>(value<uint8_t>(at) ^ 0x80U) - 0x80;
      case 'I':
        return value<uint32_t>(at);
      case 'S':
        return value<uint16_t>(at);
      case 'C':
        return value<uint8_t>(at);
      case 'b':
        return bit(1, at) ? 1 : 0;
      default:
        return static_cast<int64_t>(value<uint64_t>(at));
    }
  }

  double real(int64_t at) const {
    if (format_[0] == 'g') return value<double>(at);
    if (format_[0] == 'f') return value<float>(at);
    if (format_[0] == 'e') return value<c10::Half>(at);
    if (format_[0] == 'd') return parse_real(decimal(at)).value_or(NAN);
    if (format_[0] == 't') return static_cast<double>(ticks(at)) / static_cast<double>(ticks_per_second());
    return static_cast<double>(integer(at));
  }

  /// A float32 as the decimal that it prints as, so that it equals the same column in a CSV file.
  double as_printed(int64_t at) const {
    const double exact = real(at);
    return format_[0] == 'f' && std::isfinite(exact) ? parse_real(fmt::to_string(value<float>(at))).value_or(exact)
                                                     : exact;
  }

  void add_text_to(StoredColumn& column, int64_t at) const {
    if (format_ == "u") return column.add_text(bytes<int32_t>(at));
    if (format_ == "U") return column.add_text(bytes<int64_t>(at));
    if (format_ == "vu") return column.add_text(viewed(at));
    if (format_ == "b") return column.add_text(bit(1, at) ? "true" : "false");
    if (format_ == "L") return column.add_text(fmt::to_string(value<uint64_t>(at)));
    if (format_[0] == 'd') return column.add_text(decimal(at));
    if (format_.starts_with("ts") || format_.starts_with("td")) return column.add_text(moment(at));
    column.add_text(kind_of_plain(format_) == StoredKind::integers ? fmt::to_string(integer(at))
                                                                   : fmt::to_string(as_printed(at)));
  }

  /// The rows of `items` that a list has.
  std::pair<int64_t, int64_t> list(int64_t at) const {
    if (format_ == "+l") return {value<int32_t>(at), value<int32_t>(at + 1)};
    if (format_ == "+L") return {value<int64_t>(at), value<int64_t>(at + 1)};
    const int64_t width = parse_integer(format_.substr(3)).value_or(0);
    return {at * width, (at + 1) * width};
  }

  static std::optional<StoredKind> kind_of_plain(std::string_view format) {
    if (format == "n") return StoredKind::blanks;
    if (format.size() == 1 && std::strchr("cCsSiIl", format[0]) != nullptr) return StoredKind::integers;
    if (format == "e" || format == "f" || format == "g" || format.starts_with("tD") || format.starts_with("tt"))
      return StoredKind::reals;  // lengths of time, and times of day, in seconds
    if (format == "L" || format.starts_with("d:")) return StoredKind::plain;  // these may be ids too long for a double
    if (format == "u" || format == "U" || format == "vu" || format == "b") return StoredKind::strings;
    if (format.starts_with("ts") || format.starts_with("td")) return StoredKind::times;
    return std::nullopt;
  }

 private:
  template <class T>
  T value(int64_t at, int buffer = 1) const {
    T own;
    std::memcpy(&own, static_cast<const char*>(array_.buffers[buffer]) + at * sizeof(T), sizeof(T));
    return own;
  }
  bool bit(int buffer, int64_t at) const { return (value<uint8_t>(at / 8, buffer) >> (at % 8) & 1) != 0; }

  template <class Offset>
  std::string_view bytes(int64_t at) const {
    const auto start = value<Offset>(at);
    return {static_cast<const char*>(array_.buffers[2]) + start, static_cast<size_t>(value<Offset>(at + 1) - start)};
  }

  /// A view is a length, and then the text itself if that is short, or else its start, a buffer and an offset.
  std::string_view viewed(int64_t at) const {
    const auto view = value<std::array<int32_t, 4>>(at);
    const char* text = view[0] <= 12 ? static_cast<const char*>(array_.buffers[1]) + 16 * at + 4
                                     : static_cast<const char*>(array_.buffers[2 + view[2]]) + view[3];
    return {text, static_cast<size_t>(view[0])};
  }

  /// "d:precision,scale[,bits]"
  std::string decimal(int64_t at) const {
    __extension__ using Wide = __int128;
    const std::vector<std::string> parts = split_text(format_, ',');
    const int64_t bits = parts.size() > 2 ? parse_integer(parts[2]).value_or(0) : 128;
    const Wide digits = bits == 32   ? value<int32_t>(at)
                        : bits == 64 ? value<int64_t>(at)
                                     : value<Wide>(at * bits / 128);
    if (bits == 256 && value<Wide>(2 * at + 1) != (digits < 0 ? -1 : 0))
      fail("column \"{}\" has a decimal of more than 38 digits. Store it as a float.", type_.name);
    const int64_t scale = parse_integer(parts.at(1)).value_or(0);
    if (scale <= 0) return fmt::format("{}{}", digits, std::string(-scale, '0'));
    std::string text = fmt::format("{:0{}}", digits < 0 ? -digits : digits, scale + 1);
    text.insert(text.size() - scale, ".").erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    return digits < 0 ? "-" + text : text;
  }

  int64_t ticks(int64_t at) const {
    return format_ == "tdD" || format_ == "tts" || format_ == "ttm" ? value<int32_t>(at) : value<int64_t>(at);
  }
  int64_t ticks_per_second() const {
    return format_[2] == 'n' ? 1'000'000'000 : format_[2] == 'u' ? 1'000'000 : format_[2] == 'm' ? 1000 : 1;
  }

  /// In seconds east of UTC. A timestamp's format ends in a zone's name or offset, or in nothing.
  int32_t offset_at(int64_t second) const {
    if (!zone_) {
      const std::string name(format_.substr(4));
      zone_.reset(icu::TimeZone::createTimeZone(
          icu::UnicodeString::fromUTF8(name[0] == '+' || name[0] == '-' ? "GMT" + name : name)));
    }
    int32_t standard = 0;
    int32_t summer = 0;
    UErrorCode status = U_ZERO_ERROR;
    zone_->getOffset(1e3 * static_cast<double>(second), /*local=*/0, standard, summer, status);
    return (standard + summer) / 60'000 * 60;
  }

  /// In ISO's form, by the clock of its zone.
  std::string moment(int64_t at) const {
    namespace time = std::chrono;
    const int64_t per_second = ticks_per_second();
    const int64_t fraction = (ticks(at) % per_second + per_second) % per_second;
    const int64_t in_utc = format_ == "tdD" ? ticks(at) * 86400 : (ticks(at) - fraction) / per_second;
    const int32_t offset = format_.size() > 4 ? offset_at(in_utc) : 0;
    const time::sys_seconds second{time::seconds(in_utc + offset)};
    const time::sys_days day = time::floor<time::days>(second);
    const time::year_month_day date(day);
    std::string text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                   static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
    if (format_[1] == 'd') return text;
    const time::hh_mm_ss clock(second - day);
    text += fmt::format(" {:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(), clock.seconds().count());
    if (fraction != 0) text += "." + fmt::to_string(per_second + fraction).substr(1);
    if (offset != 0)
      text += fmt::format("{}{:02}:{:02}", offset < 0 ? '-' : '+', std::abs(offset) / 3600, std::abs(offset) / 60 % 60);
    return text;
  }

  const ArrowSchema& type_;
  const ArrowArray& array_;
  std::string_view format_;
  mutable std::shared_ptr<icu::TimeZone> zone_;
};

void add_arrow_list(StoredColumn& column, const ArrowCells& cells, int64_t at) {
  const ArrowCells items = cells.items();
  for (auto [item, end] = cells.list(at); item < end; ++item)
    column.add_item(items.is_null(items.place(item)) ? NAN : static_cast<float>(items.real(items.place(item))));
  column.end_list();
}

/// Of strings, as one text of words.
void add_arrow_words(StoredColumn& column, const ArrowCells& cells, int64_t at) {
  const ArrowCells items = cells.items();
  StoredColumn words;
  words.become(StoredKind::strings);
  for (auto [item, end] = cells.list(at); item < end; ++item) {
    if (!items.is_null(items.place(item))) items.add_text_to(words, items.place(item));
  }
  std::string text;
  for (int64_t word = 0; word < words.rows(); ++word) text.append(word > 0 ? " " : "").append(words.cell(word));
  column.add_text(text);
}

}  // namespace

std::optional<StoredKind> kind_of_arrow(const ArrowSchema& type) {
  const std::string_view format = type.format;
  if (type.dictionary != nullptr)
    return ArrowCells::kind_of_plain(type.dictionary->format) ? std::optional(StoredKind::categories) : std::nullopt;
  if (format != "+l" && format != "+L" && !format.starts_with("+w:")) return ArrowCells::kind_of_plain(format);
  const ArrowSchema& items = *type.children[0];
  const std::optional<StoredKind> kind =
      items.dictionary == nullptr ? ArrowCells::kind_of_plain(items.format) : std::nullopt;
  if (!kind || kind == StoredKind::times) return std::nullopt;
  return kind == StoredKind::strings && items.format != std::string_view("b") ? StoredKind::strings : StoredKind::lists;
}

void append_arrow(StoredColumn& column, const ArrowSchema& type, const ArrowArray& array, int64_t first,
                  int64_t count) {
  const ArrowCells cells(type, array);
  const StoredKind kind = column.kind();
  for (int64_t at = cells.place(first), end = at + count; at < end; ++at) {
    if (cells.is_null(at)) {
      column.add_blank();
    } else if (kind == StoredKind::integers) {
      column.add_integer(cells.integer(at));
    } else if (kind == StoredKind::reals) {
      column.add_real(cells.as_printed(at));
    } else if (kind == StoredKind::categories) {
      const ArrowCells names = cells.dictionary();
      const int64_t name = names.place(cells.integer(at));
      names.is_null(name) ? column.add_blank() : names.add_text_to(column, name);
    } else if (type.format[0] == '+') {
      (kind == StoredKind::lists ? add_arrow_list : add_arrow_words)(column, cells, at);
    } else {
      cells.add_text_to(column, at);
    }
  }
}

}  // namespace graphfit
