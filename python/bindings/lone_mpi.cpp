#include "lone_mpi.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include <mpi.h>
#include <unistd.h>

namespace eofkit::python {
namespace {

using Environment = std::map<std::string, std::string>;

pid_t starting_process = 0;  // NOLINT(*-avoid-non-const-global-variables): MPI's own state is the process's.

// NOLINTBEGIN(concurrency-mt-unsafe): the interpreter's lock is held, as it is for os.environ.
Environment environment() {
  Environment variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

void set_environment(const Environment& variables) {
  for (const auto& [name, value] : environment()) {
    if (!variables.contains(name)) unsetenv(name.c_str());
  }
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

/// Given a launcher's variables, MPI would wait for other ranks, or find none and end the process.
Environment without_launcher(Environment variables) {
  constexpr std::array prefixes = {"OMPI_", "ORTE_",  "PRTE_", "PMIX_", "PMI_",
                                   "HYDI_", "SLURM_", "PALS_", "FLUX_"};
  std::erase_if(variables, [&](const auto& variable) {
    return std::ranges::any_of(prefixes,
                               [&](const char* prefix) { return variable.first.starts_with(prefix); });
  });
  return variables;
}

}  // namespace

void start_lone_mpi() {
  int is_started = 0;
  MPI_Initialized(&is_started);
  if (is_started != 0) return;

  const Environment original = environment();
  Environment lone = without_launcher(original);
  // No daemon, no network, no folder that other interpreters share, and no handlers for crashes.
  lone.insert({{"OMPI_MCA_ess_singleton_isolated", "1"},
               {"OMPI_MCA_pml", "ob1"},
               {"OMPI_MCA_btl", "self"},
               {"OMPI_MCA_orte_create_session_dirs", "0"},
               {"OMPI_MCA_sharedfp", "individual"},
               {"OMPI_MCA_opal_signal", ""}});
  set_environment(lone);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);  // What mpi4py expects, if it follows.
  // MPI-IO reads its variables when it first opens a file.
  MPI_File file = MPI_FILE_NULL;
  if (MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS)
    MPI_File_close(&file);
  set_environment(original);
  starting_process = getpid();
}

void stop_lone_mpi() {
  int is_stopped = 0;
  MPI_Finalized(&is_stopped);
  if (starting_process == getpid() && is_stopped == 0) MPI_Finalize();
}

}  // namespace eofkit::python
