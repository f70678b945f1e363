// MPI for an interpreter that has not started it.
#pragma once

namespace eofkit::python {

/// Unless MPI is running, starts it as a job of this process alone, whatever launched the interpreter. It
/// leaves the environment and the signal handlers as they were, so that later child processes do not notice.
void start_lone_mpi();

/// Ends what `start_lone_mpi` started in this very process, and nothing else.
void stop_lone_mpi();

}  // namespace eofkit::python
