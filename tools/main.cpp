#include "common/program.h"
#include "tools/command.h"

int main(int argc, char** argv) {
  friedel::run_and_exit([&] { return friedel::run_command_line(argc, argv); });
}
