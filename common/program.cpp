#include "common/program.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "common/error_report.h"
#include "common/log.h"
#include "common/watchdog.h"

namespace friedel {
namespace {

// Without CUDA's teardown, which would wait for a stalled stream.
[[noreturn]] void give_up(const GpuError& error) {
  log::error(failure_message(error));
  std::fflush(nullptr);
  std::_Exit(error.exit_status());
}

int run_and_report(const std::function<int()>& program) {
  try {
    return program();
  } catch (const GpuError& error) {
    give_up(error);
  } catch (const std::exception&) {
    const ErrorReport error = current_error();
    log::error(error.message);
    return error.status;
  }
}

// The kernel drops these signals for the first process of a container, unless it has a handler.
void obey_signals_as_init() {
  if (getpid() != 1) return;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, [](int caught) { std::_Exit(128 + caught); });
}

// Sanitizers and NVIDIA's profilers write their reports in exit handlers.
bool needs_exit_handlers() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return true;
#else
  return std::getenv("CUDA_INJECTION64_PATH") != nullptr || std::getenv("LD_PRELOAD") != nullptr;
#endif
}

}  // namespace

std::string failure_message(const GpuError& error) {
  const std::string where = error.stage().empty() ? "" : " in " + error.stage();
  return "the GPU failed" + where + ": " + error.what() + ". --device cpu gives the same result without it.";
}

void run_and_exit(const std::function<int()>& program) {
  obey_signals_as_init();
  on_stuck_call(give_up);
  int status = run_and_report(program);
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && status == 0) {
    log::error("standard output could not be written");
    status = 2;
  }
  if (needs_exit_handlers()) std::exit(status);
  // Every file is closed by now, and the kernel frees memory faster than the libraries' destructors do.
  std::_Exit(status);
}

}  // namespace friedel
