#include "tools/progress_display.h"

#include <fmt/format.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>

#include "common/log.h"
#include "common/stage.h"

namespace friedel {
namespace {

Progress plain_lines() {
  return [last_shown = elapsed_seconds()](const std::string& stage, int done, int total) mutable {
    if (elapsed_seconds() < last_shown + 5) return;
    last_shown = elapsed_seconds();
    log::info(fmt::format("{}: {} of {} frames", stage, done, total));
  };
}

Progress bar() {
  using namespace indicators;
  auto drawn = std::make_shared<ProgressBar>(option::BarWidth{40}, option::Stream{std::cerr});
  return [drawn, last_shown = 0.0](const std::string& stage, int done, int total) mutable {
    if (done == total) {
      std::cerr << "\r\033[K" << std::flush;
    } else if (elapsed_seconds() > last_shown + 0.05) {
      last_shown = elapsed_seconds();
      drawn->set_option(option::PrefixText{fmt::format("{:12}", stage)});
      drawn->set_option(option::PostfixText{fmt::format("{} of {} frames", done, total)});
      drawn->set_progress(std::size_t{100} * done / total);
    }
  };
}

}  // namespace

Progress make_progress_display() {
  if (log::level() == log::Level::warning) return {};
  return isatty(STDERR_FILENO) != 0 && log::level() == log::Level::info ? bar() : plain_lines();
}

}  // namespace friedel
