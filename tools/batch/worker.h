#pragma once

#include "tools/batch/task.h"

namespace friedel::batch {

/// The life of a worker process: it answers the tasks that come over its standard input, which is a socket.
int work_on_tasks(Options options);

}  // namespace friedel::batch
