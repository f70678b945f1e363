// What the environment says of how this process was started.
#pragma once

#include <functional>
#include <string>

namespace eofkit::app {

struct Launch {
  std::string launcher;  ///< "srun" or "mpirun"; empty for none.
  int tasks = 1;         ///< That it started, as is the number of this one.
  int task = 0;
  /// It has the variables of a SLURM step that MPI cannot join, as in the shell of `srun --pty`.
  bool is_stray = false;

  /// With the variable EOFKIT_ALONE set, there is none: its tasks are meant to be jobs of their own.
  [[nodiscard]] static Launch detect();

  /// Calls `start` in an environment that suits this launch. Sets only those Open MPI parameters that the
  /// user has not.
  void around_mpi_start(const std::function<void()>& start) const;

  /// For before MPI starts, which may then end the process: a warning if `srun` shows no sign of serving MPI.
  [[nodiscard]] std::string warning_before_mpi() const;
  /// For an MPI job of one rank: an error if it should have had more, and a warning if it could have.
  [[nodiscard]] std::string error_of_one_rank() const;
  [[nodiscard]] std::string warning_of_one_rank() const;
};

}  // namespace eofkit::app
