#pragma once

#include <functional>
#include <string>
#include <thread>

#include "io/descriptor.h"

namespace graphfit::test {

/// Answers HTTP on a free port of the loopback interface while it lives, one request for each connection.
class LoopbackServer {
 public:
  /// From the head of a request to the whole reply.
  explicit LoopbackServer(std::function<std::string(const std::string& request)> answer);
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  const std::string& url() const { return url_; }

 private:
  Descriptor socket_;
  std::string url_;
  std::jthread thread_;
};

}  // namespace graphfit::test
