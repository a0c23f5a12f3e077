#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "common/errors.h"
#include "common/log.h"
#include "tools/command.h"

namespace {

int run_and_report(int argc, char** argv) {
  using namespace friedel;
  try {
    return run_command_line(argc, argv);
  } catch (const GpuError& error) {
    const std::string where = error.stage().empty() ? "" : " in " + error.stage();
    log::error("the GPU failed" + where + ": " + error.what() + ". --device cpu gives the same result without it.");
    return error.exit_status();
  } catch (const Error& error) {
    log::error(error.what());
    return error.exit_status();
  } catch (const std::bad_alloc&) {
    log::error("out of host memory. Use fewer --workers, or fewer --frames.");
    return 2;
  } catch (const std::exception& error) {
    log::error(std::string("unexpected failure: ") + error.what());
    return 2;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int status = run_and_report(argc, argv);
  if (std::fflush(stdout) != 0 && status == 0) {
    friedel::log::error("standard output could not be written");
    return 2;
  }
  return status;
}
