#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace graphfit {

struct HttpRequest {
  std::string url;
  std::string bearer_token{};    ///< it is not passed on to another host
  int64_t timeout_seconds = 10;  ///< to connect, and for any silence after that
};

struct HttpReply {
  int64_t status = 0;                          ///< 0 if no reply came
  std::string error;                           ///< the reason for that, or else the status in words
  std::map<std::string, std::string> headers;  ///< by lower-case name

  std::optional<std::string> header(const std::string& name) const;
  /// Whether the same request may succeed a moment later.
  bool is_passing_fault() const { return status == 0 || status == 408 || status == 429 || status >= 500; }
};

/// Sleeps before a request that follows a passing fault: for as long as `Retry-After` or `RateLimit` says, or else for
/// twice as long with each attempt. Returns false at once if that would be over five minutes.
bool wait_to_retry(const HttpReply& reply, int attempts_made);

/// Where a redirect leads, if that is on the same server; otherwise nothing.
std::optional<std::string> redirect_on_same_server(const std::string& url, const HttpReply& reply);

/// Follows no redirect.
HttpReply http_head(const HttpRequest& request);

/// Fetches a file, with retries, and goes on from what an earlier attempt left beside `path`. The file appears whole
/// or not at all. Progress is reported under `name`.
void download(const HttpRequest& request, const std::filesystem::path& path, const std::string& name,
              std::optional<int64_t> expected_bytes);

}  // namespace graphfit
