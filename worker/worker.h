/* A tenant's process. */
#pragma once

/* Serves the daemon on the stream socket `socket` until that closes. `shared` is a memfd with a struct worker_shared.
 */
_Noreturn void worker_run(int socket, int shared);
