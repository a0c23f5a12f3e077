#include "tools/regression/live_listener.h"

#include <algorithm>
#include <zmq.hpp>

#include "common/stage.h"

namespace friedel {

LiveListener::LiveListener(const std::string& endpoint)
    : thread_([this, endpoint](const std::stop_token& stop) {
        zmq::context_t context;
        zmq::socket_t socket(context, zmq::socket_type::sub);
        socket.set(zmq::sockopt::subscribe, "");
        socket.set(zmq::sockopt::rcvtimeo, 50);
        socket.set(zmq::sockopt::linger, 0);
        socket.connect(endpoint);
        for (zmq::message_t message; !stop.stop_requested();) {
          if (zmq_msg_recv(message.handle(), socket.handle(), 0) > 0) hear(message.to_string());
        }
      }) {}

void LiveListener::hear(const std::string& message) {
  const double now = elapsed_seconds();
  // Parsing each profile would take a core from the service.
  const std::size_t profile = message.find(R"(,"profile":{)");
  const auto event = nlohmann::json::parse(profile == std::string::npos ? message : message.substr(0, profile) + "}");
  const std::lock_guard lock(mutex_);
  if (event["type"] == "frame" && profile != std::string::npos) {
    std::vector<double>& times = heard_.times[event["series"].get<int>()];
    const auto frame = event["frame"].get<std::size_t>();
    times.resize(std::max(times.size(), frame));
    times[frame - 1] = now;
  } else if (event["type"] == "result") {
    heard_.results.push_back(event);
  } else if (event["type"] == "status") {
    heard_.status = event;
    ++heard_.statuses;
    heard_.most_write_backlog = std::max(heard_.most_write_backlog, event["write_backlog"].get<int>());
  }
}

}  // namespace friedel
