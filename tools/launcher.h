#pragma once

#include <functional>

namespace friedel {

class Command;
class Ranks;
struct ResourceOptions;

/// Runs `work` on this rank, as Ranks::run does, after it has set `resources.share`. Outside a launcher there is one
/// rank, and MPI is not even loaded.
int run_on_ranks(const Command& command, ResourceOptions& resources, const std::function<int(Ranks&)>& work);

}  // namespace friedel
