#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace friedel::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("friedel", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  return instance;
}

}  // namespace

void set_level(Level level) {
  logger().set_level(level == Level::debug  ? spdlog::level::debug
                     : level == Level::info ? spdlog::level::info
                                            : spdlog::level::warn);
}

Level level() {
  return logger().should_log(spdlog::level::debug)  ? Level::debug
         : logger().should_log(spdlog::level::info) ? Level::info
                                                    : Level::warning;
}

void debug(std::string_view line) { logger().debug("{}", line); }
void info(std::string_view line) { logger().info("{}", line); }
void warning(std::string_view line) { logger().warn("warning: {}", line); }
void error(std::string_view line) { logger().error("error: {}", line); }

}  // namespace friedel::log
