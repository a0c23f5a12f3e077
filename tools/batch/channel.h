#pragma once

#include <optional>

#include "pipeline/cluster/transport.h"

/// Whole messages over the socket between a rank and its worker.
namespace friedel::batch {

/// If the other end is gone, the next read finds that out.
void write_message(int socket, const Payload& bytes);

/// Waits. Gives nothing once the other end is gone.
std::optional<Payload> read_message(int socket);

}  // namespace friedel::batch
