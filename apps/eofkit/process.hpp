// Settings of the whole process, which a library must leave to the program.
#pragma once

namespace eofkit::app {

/// Call first, before MPI starts. SIGUSR1 and SIGTERM then wait for `handle_signals`, which knows what they
/// are to do.
void hold_signals();
/// A signal that ends the program takes its unfinished outputs with it. With checkpoints, those two ask for a
/// stop.
void handle_signals(bool keeps_checkpoints);

/// Keeps freed memory from counting against the cap for long.
void tame_allocator();

}  // namespace eofkit::app
