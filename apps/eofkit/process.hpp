// Settings of the whole process, which a library must leave to the program.
#pragma once

namespace eofkit::app {

/// Call before MPI starts. Sets only those Open MPI parameters that the user has not.
void choose_mpi_defaults();

/// A signal that ends the program takes its unfinished outputs with it.
void clean_up_on_signals();

/// Keeps freed memory from counting against the cap for long.
void tame_allocator();

}  // namespace eofkit::app
