// The C library's strptime does the parsing. This file only lists the spellings.

#include "data/time/moments.h"

#include <chrono>
#include <clocale>
#include <cmath>
#include <ctime>
#include <ranges>

#include <fmt/chrono.h>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"

namespace graphfit {
namespace {

/// What follows, or null. Months have their English names in any locale.
const char* scan_time(const char* text, const char* format, std::tm& fields) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return strptime_l(text, format, &fields, plain);
}

/// With one dash between its words and numbers, and no "th" after a day.
std::string dashed(std::string_view date) {
  std::string plain;
  for (size_t i = 0; i < date.size(); ++i) {
    const std::string_view next = date.substr(i, 2);
    if (i > 0 && std::isdigit(static_cast<unsigned char>(date[i - 1])) != 0 &&
        (next == "ST" || next == "ND" || next == "RD" || next == "TH")) {
      ++i;
    } else if (std::string_view(" ,./-").find(date[i]) == std::string_view::npos) {
      plain += date[i];
    } else if (!plain.empty() && plain.back() != '-') {
      plain += '-';
    }
  }
  if (const size_t month = plain.find("SEPT-"); month != std::string::npos) plain.erase(month + 3, 1);
  return plain.substr(0, plain.find_last_not_of('-') + 1);
}

std::optional<Moment> parse_date(const std::string& text, DateOrder order) {
  constexpr std::array<std::array<const char*, 3>, 3> by_order{{{"%d-%m-%Y", "%d-%m-%y", "%d-%b-%y"},
                                                                {"%m-%d-%Y", "%m-%d-%y", "%d-%b-%y"},
                                                                {"%Y-%m-%d", "%y-%m-%d", "%y-%b-%d"}}};
  const auto [long_year, short_year, named_month] = by_order.at(static_cast<size_t>(order));
  std::tm weekday{};
  const char* after_weekday = scan_time(text.c_str(), "%a-", weekday);
  for (const char* format : {"%Y-%m-%d", "%Y-%m", "%Y-%b-%d", "%Y-%b", "%d-%b-%Y", "%d%b%Y", "%b-%d-%Y", "%b-%Y",
                             "%m-%Y", long_year, short_year, named_month, "%b-%d-%y", "%Y%m%d"}) {
    std::tm fields{};
    fields.tm_mday = 1;
    const char* rest = scan_time(after_weekday != nullptr ? after_weekday : text.c_str(), format, fields);
    const auto date = std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
    if (rest == nullptr || *rest != '\0' || !date.ok() || fields.tm_year < -900) continue;
    const double seconds = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) * 86400;
    return Moment{seconds, seconds,
                  !std::string_view(format).starts_with("%Y") && (format == long_year || format == short_year)};
  }
  return std::nullopt;
}

/// From midnight.
std::optional<Moment> parse_clock(std::string text) {
  double extra = 0;
  if (const size_t point = text.find_first_of(".,"); point != std::string::npos) {
    const size_t digits = std::min(text.find_first_not_of("0123456789", point + 1), text.size()) - point - 1;
    extra = parse_real("0." + text.substr(point + 1, digits)).value_or(0);
    text.erase(point, digits + 1);
  }
  if (text.starts_with("24:00")) {
    text.replace(0, 2, "00");
    extra += 86400;
  }
  for (const char* format : {"%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S", "%H:%M"}) {
    std::tm fields{};
    const char* rest = scan_time(text.c_str(), format, fields);
    if (rest == nullptr) continue;
    const double local = (fields.tm_hour * 60 + fields.tm_min) * 60 + fields.tm_sec + extra;
    for (const char* zone : {"", " %z", " UTC", " GMT", " UTC%z", " GMT%z"}) {
      if (const char* end = scan_time(rest, zone, fields); end != nullptr && *end == '\0')
        return Moment{local - static_cast<double>(fields.tm_gmtoff), local};
    }
  }
  return std::nullopt;
}

/// The cells of a column, up to the first that is no time.
LongVector<Moment> moments_of(const TimeCells& cells, Times reading, DateOrder order) {
  reading.order = order;
  LongVector<Moment> moments;
  moments.reserve(cells.count);
  std::string_view last;
  std::optional<Moment> moment = Moment{NAN, NAN};
  for (int64_t i = 0; i < cells.count; ++i) {
    const std::string_view cell = cells.at(i);
    if (cell != std::exchange(last, cell)) moment = cell.empty() ? Moment{NAN, NAN} : reading.parse(cell);
    if (!moment) break;
    moments.push_back(*moment);
  }
  return moments;
}

Times reading_of_numbers(const TimeCells& cells) {
  const auto all_are_dates_with = [&](const char* day) {
    return std::ranges::all_of(std::views::iota(int64_t{0}, cells.count), [&](int64_t i) {
      const std::string_view cell = cells.at(i);
      return cell.empty() || (parse_integer(cell) && parse_moment(std::string(cell) + day, DateOrder::year_first));
    });
  };
  if (all_are_dates_with("")) return {.numbers = Times::Numbers::days};
  if (all_are_dates_with("01")) return {.numbers = Times::Numbers::months};
  Times reading;
  for (int64_t i = 0; i < cells.count; ++i) {
    const double size = std::abs(parse_real(cells.at(i)).value_or(0));
    while (std::isfinite(size) && size / reading.ticks >= 1e11) reading.ticks *= 1000;
  }
  return reading;
}

}  // namespace

std::optional<Moment> parse_moment(std::string_view text, DateOrder order) {
  std::string upper(trim(text));
  if (parse_real(upper) && !(upper.size() == 8 && parse_integer(upper) >= 19000000 && parse_integer(upper) < 21000000))
    return std::nullopt;
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  // The time of day starts with the digits before a colon, or before AM or PM.
  size_t clock = upper.find(':');
  if (clock == std::string::npos && (upper.ends_with("AM") || upper.ends_with("PM")))
    clock = upper.find_last_not_of("APM ") + 1;
  if (clock == std::string::npos) return parse_date(dashed(upper), order);
  clock = clock == 0 ? 0 : upper.find_last_not_of("0123456789", clock - 1) + 1;
  const std::optional<Moment> time = parse_clock(upper.substr(clock));
  if (clock == 0 || !time) return time;
  const std::optional<Moment> date =
      parse_date(dashed(upper.substr(0, upper[clock - 1] == 'T' ? clock - 1 : clock)), order);
  if (!date) return date;
  return Moment{date->utc + time->utc, date->local + time->local, date->depends_on_order};
}

std::optional<Moment> Times::parse(std::string_view text) const {
  const std::optional<double> number = parse_real(trim(text));
  if (!number || numbers != Numbers::seconds)
    return parse_moment(std::string(text) + (number && numbers == Numbers::months ? "01" : ""), order);
  return std::isfinite(*number) ? std::optional(Moment{*number / ticks, *number / ticks}) : std::nullopt;
}

std::optional<Moment> Times::parse_option(const std::string& text) const {
  return parse(text.size() == 4 && parse_integer(text) && is_calendar ? text + "-01" : text);
}

std::string Times::spelt(double moment) const {
  if (!is_calendar) return fmt::to_string(moment);
  const std::tm fields = fmt::gmtime(static_cast<std::time_t>(std::floor(moment)));
  return std::fmod(moment, 86400) == 0 ? fmt::format("{:%F}", fields) : fmt::format("{:%F %T}", fields);
}

Times times_of(const TimeCells& cells, std::optional<DateOrder> order) {
  Times times = reading_of_numbers(cells);
  const auto is_whole = [&](const LongVector<Moment>& moments) { return std::ssize(moments) == cells.count; };
  LongVector<Moment> moments = moments_of(cells, times, order.value_or(DateOrder::day_first));
  if (!order && (!is_whole(moments) || std::ranges::any_of(moments, &Moment::depends_on_order))) {
    LongVector<Moment> month_first = moments_of(cells, times, DateOrder::month_first);
    const auto agree = [](const Moment& a, const Moment& b) { return a.utc == b.utc || std::isnan(a.utc); };
    const int64_t differs = std::ranges::mismatch(moments, month_first, agree).in1 - moments.begin();
    if (is_whole(moments) && is_whole(month_first) && differs < cells.count) {
      fail("{}: in column \"{}\", {} may have its day or its month first. Set data.dates to day_first or month_first.",
           cells.place(differs), cells.column, excerpt(cells.at(differs)));
    }
    if (month_first.size() > moments.size()) {
      moments = std::move(month_first);
      order = DateOrder::month_first;
    }
  }
  if (!is_whole(moments)) {
    fail(
        "{0}: column \"{1}\" holds times, but {2} is not one. Write it like 2024-03-05 14:30, list it in "
        "data.missing.{1}, or check data.dates.",
        cells.place(std::ssize(moments)), cells.column, excerpt(cells.at(std::ssize(moments))));
  }

  const auto listed = [&](double Moment::* member) {
    Tensor values = at::empty({cells.count}, at::kDouble);
    std::ranges::transform(moments, values.data_ptr<double>(), member);
    return values;
  };
  const bool has_zones =
      std::ranges::any_of(moments, [](const Moment& own) { return std::abs(own.utc - own.local) > 0; });
  times.utc = listed(&Moment::utc);
  times.local = has_zones ? listed(&Moment::local) : times.utc;
  times.order = order.value_or(DateOrder::day_first);
  times.is_calendar = std::ranges::any_of(moments, [](const Moment& own) { return std::abs(own.utc) > 1e8; });
  for (int64_t i = 0; i < cells.count && !times.is_calendar; ++i)
    times.is_calendar = !cells.at(i).empty() && !parse_real(trim(cells.at(i)));
  return times;
}

Times times_of(const Dataset& dataset, const Column& column, std::optional<DateOrder> order) {
  const Categories cells = categorize(dataset, column);
  Times times = times_of({std::ssize(cells.names), [&](int64_t i) -> std::string_view { return cells.names[i]; },
                          [&](int64_t /*i*/) { return dataset.name; }, column.name},
                         order);
  for (Tensor* values : {&times.utc, &times.local})
    *values = at::constant_pad_nd(*values, {1, 0}, NAN).index_select(0, cells.codes + 1);
  return times;
}

std::optional<double> parse_duration(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  const std::optional<double> number = parse_real(trim(text.substr(0, digits)));
  std::string unit = lower_case(trim(text.substr(digits)));
  if (!number || unit.empty()) return number;
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  static const std::map<std::string, double> seconds{
      {"s", 1},     {"second", 1},  {"min", 60},   {"minute", 60},   {"h", 3600},        {"hour", 3600},
      {"d", 86400}, {"day", 86400}, {"w", 604800}, {"week", 604800}, {"month", 2629746}, {"year", 31556952}};
  return seconds.contains(unit) ? std::optional(*number * seconds.at(unit)) : std::nullopt;
}

}  // namespace graphfit
