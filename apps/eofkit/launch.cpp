#include "launch.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <map>
#include <string_view>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace eofkit::app {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): these run before any thread reads the environment.
std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void set_unless_given(const char* name, const char* value) { setenv(name, value, 0); }
/// Unsets the variables by which MPI finds a SLURM step, and returns them.
std::map<std::string, std::string> take_step_variables() {
  std::map<std::string, std::string> taken;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("SLURM_") || text.starts_with("PMI_") || text.starts_with("PMIX_"))
      taken.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  for (const auto& [name, value] : taken) unsetenv(name.c_str());
  return taken;
}
// NOLINTEND(concurrency-mt-unsafe)

int count_in(const char* name) {
  const std::string_view text = variable(name);
  int count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

constexpr const char* srun_advice =
    "Give srun the interface that eofkit's MPI was built for, which is usually --mpi=pmix for Open MPI and "
    "--mpi=pmi2 "
    "for MPICH (`srun --mpi=list` shows those that exist), or use that MPI's mpirun.";

bool has_process_manager() {
  constexpr std::array signs = {"PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_CONTROL_PORT", "PALS_RANKID"};
  return std::ranges::any_of(signs, [](const char* sign) { return !variable(sign).empty(); });
}

/// The task of `srun --pty` leads its terminal's session, and the tasks of a step started from there have no
/// terminal.
bool is_typed_in_a_step() {
  if (variable("SLURM_PTY_PORT").empty() || !variable("MPI_LOCALRANKID").empty() || getsid(0) == getpid())
    return false;
  const int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);
  return terminal >= 0 && close(terminal) == 0;
}

void choose_mpi_defaults() {
  const std::string_view ranks = variable("OMPI_COMM_WORLD_SIZE");
  const bool is_alone = ranks.empty() && variable("PMIX_RANK").empty() && variable("PMI_RANK").empty() &&
                        variable("SLURM_PROCID").empty();
  // On one node, looking for network hardware is most of the start-up time, and nothing needs to listen.
  if (is_alone || (!ranks.empty() && ranks == variable("OMPI_COMM_WORLD_LOCAL_SIZE"))) {
    set_unless_given("OMPI_MCA_pml", "ob1");
    set_unless_given("OMPI_MCA_btl", is_alone ? "self" : "self,vader");  // The second makes a file of 16 MiB.
  }
  // Before Open MPI 4.1.7, data sieving can silently corrupt collective writes.
  set_unless_given("OMPI_MCA_fbtl_posix_write_datasieving", "0");
}

Launch launch_of_variables() {
  if (const int tasks = count_in("OMPI_COMM_WORLD_SIZE"); tasks > 0)
    return {"mpirun", tasks, count_in("OMPI_COMM_WORLD_RANK")};
  if (const int tasks = count_in("PMI_SIZE"); tasks > 0)
    return {
        count_in("SLURM_STEP_NUM_TASKS") == tasks && variable("MPI_LOCALRANKID").empty() ? "srun" : "mpirun",
        tasks, count_in("PMI_RANK")};
  // A job's script has a task's variables too, but is no step.
  if (!variable("SLURM_STEP_NUM_TASKS").empty())
    return {"srun", count_in("SLURM_STEP_NUM_TASKS"), count_in("SLURM_PROCID")};
  if (!variable("SLURM_STEP_ID").empty() || count_in("SLURM_PROCID") > 0)
    return {"srun", count_in("SLURM_NTASKS"), count_in("SLURM_PROCID")};
  return {};
}

}  // namespace

Launch Launch::detect() {
  const Launch launch = launch_of_variables();
  const bool is_meant_alone = !variable("EOFKIT_ALONE").empty();
  if (launch.launcher == "srun" &&
      (is_typed_in_a_step() || (!has_process_manager() && (launch.tasks < 2 || is_meant_alone))))
    return {.is_stray = true};
  return is_meant_alone ? Launch() : launch;
}

void Launch::around_mpi_start(const std::function<void()>& start) const {
  const auto hidden = is_stray ? take_step_variables() : std::map<std::string, std::string>();
  choose_mpi_defaults();
  start();
  for (const auto& [name, value] : hidden) set_unless_given(name.c_str(), value.c_str());
}

std::string Launch::warning_before_mpi() const {
  if (has_process_manager() || launcher != "srun" || tasks < 2 || task != 0) return {};
  return fmt::format(
      "srun seems to have started {} separate tasks, with nothing for MPI to join them by. If MPI now fails: "
      "{}",
      tasks, srun_advice);
}

std::string Launch::error_of_one_rank() const {
  if (tasks < 2) return {};
  return fmt::format(
      "{} started {} separate jobs of one rank, and not one job of {} ranks, so each would do all the work "
      "and write the "
      "same output. {} If they are meant to be separate, set EOFKIT_ALONE=1.",
      launcher, tasks, tasks,
      launcher == "srun"
          ? srun_advice
          : "That mpirun belongs to another MPI than eofkit was built with: load the same one.");
}

std::string Launch::warning_of_one_rank() const {
  const int nodes = count_in("SLURM_JOB_NUM_NODES");
  if (!launcher.empty() || nodes < 2 || !variable("EOFKIT_ALONE").empty()) return {};
  return fmt::format("the job has {} nodes, but eofkit is running on one. Start it with srun or mpirun.",
                     nodes);
}

}  // namespace eofkit::app
