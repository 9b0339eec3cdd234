#include "io/http.h"

#include <curl/curl.h>
#include <fcntl.h>

#include <chrono>
#include <cstring>
#include <memory>
#include <regex>
#include <thread>

#include "core/build_info.h"
#include "core/environment.h"
#include "core/fail.h"
#include "graphfit/core/progress.h"
#include "io/descriptor.h"

namespace graphfit {
namespace {

class Transfer {
 public:
  /// Is given the body of a reply with a status of 2xx, and returns whether to go on.
  using Sink = std::function<bool(const HttpReply& reply, std::string_view piece)>;

  explicit Transfer(const HttpRequest& request) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    handle_.reset(started == CURLE_OK ? curl_easy_init() : nullptr);
    if (!handle_) fail<Error>("libcurl cannot start.");
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, fmt::format("graphfit/{}", build_info::version).c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      if (const auto bundle = environment(variable)) set(CURLOPT_CAINFO, bundle->c_str());
    }
    if (request.bearer_token.empty()) return;
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  HttpReply perform(Sink sink = {}) {
    sink_ = std::move(sink);
    if (const CURLcode code = curl_easy_perform(handle_.get()); code != CURLE_OK)
      return {0, curl_easy_strerror(code), {}};
    reply_.error = fmt::format("HTTP status {}", reply_.status);
    return reply_;
  }

 private:
  static size_t on_header(const char* data, size_t /*one*/, size_t count, Transfer* self) {
    const std::string_view line(data, count);
    if (line.starts_with("HTTP/")) {
      self->reply_ = {parse_integer(line.substr(line.find(' ') + 1, 3)).value_or(0), {}, {}};
    } else if (const size_t colon = line.find(':'); colon != std::string::npos) {
      self->reply_.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return count;
  }

  static size_t on_body(const char* data, size_t /*one*/, size_t count, Transfer* self) {
    return !self->sink_ || self->reply_.status / 100 != 2 || self->sink_(self->reply_, {data, count}) ? count : 0;
  }

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, &curl_easy_cleanup};
  Sink sink_;
  HttpReply reply_;
};

/// The part of a file that has arrived.
class PartialFile {
 public:
  explicit PartialFile(std::filesystem::path path)
      : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
    if (!file_) fail_writing(errno);
    bytes_ = lseek(file_.number(), 0, SEEK_END);
  }

  int64_t bytes() const { return bytes_; }

  void clear() {
    bytes_ = 0;
    if (ftruncate(file_.number(), 0) != 0) error_ = errno;
  }

  /// It runs inside libcurl, so it keeps its error for `check`.
  bool append(std::string_view piece) {
    if (error_ == 0) error_ = write_all(file_, piece, bytes_);
    bytes_ += std::ssize(piece);
    return error_ == 0;
  }

  void check() const {
    if (error_ != 0) fail_writing(error_);
  }

  void finish_as(const std::filesystem::path& path) const {
    if (fsync(file_.number()) != 0 || std::rename(path_.c_str(), path.c_str()) != 0) fail_writing(errno);
  }

 private:
  [[noreturn]] void fail_writing(int error) const {
    fail<Error>("{}: cannot be written: {}.", path_.string(), std::strerror(error));
  }

  std::filesystem::path path_;
  Descriptor file_;
  int64_t bytes_ = 0;
  int error_ = 0;
};

std::optional<int64_t> seconds_asked_for(const HttpReply& reply) {
  std::smatch found;
  const std::string limit = reply.header("ratelimit").value_or("").substr(0, 200);  // "api";r=0;t=55
  if (reply.status == 429 && std::regex_search(limit, found, std::regex(R"(r\s*=\s*0\s*;\s*t\s*=\s*(\d+))")))
    return parse_integer(found.str(1));
  const std::string after = reply.header("retry-after").value_or("");
  if (const auto seconds = parse_integer(after)) return seconds;
  const time_t date = curl_getdate(after.c_str(), nullptr);
  return date < 0 ? std::nullopt : std::optional<int64_t>(date - std::time(nullptr) + 1);
}

}  // namespace

bool wait_to_retry(const HttpReply& reply, int attempts_made) {
  const int64_t seconds = seconds_asked_for(reply).value_or(0);
  if (seconds > 300) return false;
  if (seconds > 2) warn(fmt::format("the server is busy ({}), and asks to wait {} s.", reply.error, seconds));
  std::this_thread::sleep_for(std::chrono::milliseconds(std::max<int64_t>(seconds, 0) * 1000 + (50 << attempts_made)));
  return true;
}

std::optional<std::string> redirect_on_same_server(const std::string& url, const HttpReply& reply) {
  const std::optional<std::string> location = reply.header("location");
  if (reply.status / 100 != 3 || !location) return std::nullopt;
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> address(curl_url(), &curl_url_cleanup);
  const auto part = [&](CURLUPart which, unsigned flags) {
    char* text = nullptr;
    curl_url_get(address.get(), which, &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owned(text, &curl_free);
    return std::string(text == nullptr ? "" : text);
  };
  // Each URL is taken relative to the one before.
  const auto server_of = [&](const std::string& next) -> std::string {
    if (curl_url_set(address.get(), CURLUPART_URL, next.c_str(), 0) != CURLUE_OK) return "";
    return part(CURLUPART_SCHEME, 0) + " " + lower_case(part(CURLUPART_HOST, 0)) + " " +
           part(CURLUPART_PORT, CURLU_DEFAULT_PORT);
  };
  const std::string own = server_of(url);
  return !own.empty() && server_of(*location) == own ? std::optional(part(CURLUPART_URL, 0)) : std::nullopt;
}

std::optional<std::string> HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::nullopt : std::optional(found->second);
}

HttpReply http_head(const HttpRequest& request) {
  Transfer transfer(request);
  transfer.set(CURLOPT_NOBODY, 1L);
  return transfer.perform();
}

void download(const HttpRequest& request, const std::filesystem::path& path, const std::string& name,
              std::optional<int64_t> expected_bytes) {
  constexpr int most_vain_attempts = 4;
  const std::string work = "fetching " + name;
  PartialFile file(path.string() + ".incomplete");
  int64_t furthest = file.bytes();
  for (int vain = 0; file.bytes() != expected_bytes;) {
    if (file.bytes() > expected_bytes.value_or(0)) file.clear();
    Transfer transfer(request);
    transfer.set(CURLOPT_FOLLOWLOCATION, 1L);
    transfer.set(CURLOPT_MAXREDIRS, 10L);
    if (file.bytes() > 0) transfer.set(CURLOPT_RANGE, fmt::format("{}-", file.bytes()).c_str());
    bool is_first = true;
    HttpReply reply = transfer.perform([&](const HttpReply& head, std::string_view piece) {
      if (std::exchange(is_first, false) && head.status != 206) file.clear();  // the server sends it all again
      if (expected_bytes > file.bytes()) report_progress(work, file.bytes(), *expected_bytes);
      return file.append(piece);
    });
    file.check();
    const bool has_ended = reply.status / 100 == 2;
    if (has_ended && file.bytes() == expected_bytes.value_or(file.bytes())) break;
    if (has_ended) reply = {0, fmt::format("{} bytes came of {}", file.bytes(), expected_bytes.value_or(0)), {}};
    vain = file.bytes() > furthest ? 0 : vain + 1;
    furthest = std::max(furthest, file.bytes());
    if (!reply.is_passing_fault() || vain == most_vain_attempts || !wait_to_retry(reply, vain + 1))
      fail("{} cannot be fetched: {}. Try again; what has arrived is kept.", request.url, reply.error);
  }
  file.finish_as(path);
  report_progress(work, file.bytes(), file.bytes());
}

}  // namespace graphfit
