#include "common/error_report.h"

#include <exception>
#include <new>

#include "common/program.h"

namespace friedel {

ErrorReport current_error() {
  try {
    throw;
  } catch (const GpuError& error) {
    return {error.exit_status(), failure_message(error)};
  } catch (const Error& error) {
    return {error.exit_status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {2, "out of host memory. Use fewer --workers, or fewer --frames."};
  } catch (const std::exception& error) {
    return {2, std::string("unexpected failure: ") + error.what()};
  }
}

}  // namespace friedel
