#pragma once

namespace telescope {

/// From now on USR1, TERM and INT ask the run to save and stop. A worker must outlive them too, or mpirun
/// would kill rank 0 before it has saved.
void catch_stop_signals();

bool stop_signal_received();

}  // namespace telescope
