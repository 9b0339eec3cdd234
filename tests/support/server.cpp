#include "support/server.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <stdexcept>

namespace graphfit::test {

LoopbackServer::LoopbackServer(std::function<std::string(const std::string&)> answer)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t length = sizeof address;
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_.number(), any_address, length) != 0 || listen(socket_.number(), 8) != 0 ||
      getsockname(socket_.number(), any_address, &length) != 0)
    throw std::runtime_error("cannot listen on the loopback interface");
  url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  thread_ = std::jthread([this, answer = std::move(answer)] {
    while (const Descriptor client{accept(socket_.number(), nullptr, nullptr)}) {
      std::string request;
      for (char letter = 0; !request.ends_with("\r\n\r\n") && read(client.number(), &letter, 1) == 1;)
        request += letter;
      const std::string reply = answer(request);
      send(client.number(), reply.data(), reply.size(), MSG_NOSIGNAL);
    }
  });
}

LoopbackServer::~LoopbackServer() { shutdown(socket_.number(), SHUT_RDWR); }

}  // namespace graphfit::test
