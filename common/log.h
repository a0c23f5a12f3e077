#pragma once

#include <string_view>

/// Lines on standard error. Stages do not log: they return warnings, and the pipeline reports them.
namespace friedel::log {

enum class Level { debug, info, warning };

void set_level(Level level);
Level level();
void debug(std::string_view line);
void info(std::string_view line);
void warning(std::string_view line);
void error(std::string_view line);

}  // namespace friedel::log
