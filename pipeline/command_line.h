#pragma once

#include <span>
#include <string>
#include <string_view>

namespace friedel {

/// One word for a POSIX shell, whatever it holds.
std::string single_quoted(std::string_view word);

/// Keeps the program's arguments for its reports. Call it before any job starts.
void remember_command_line(std::span<char* const> arguments);

/// Quoted for a shell, and with the middle of a very long one left out. Empty where Friedel is a library.
const std::string& command_line();

}  // namespace friedel
