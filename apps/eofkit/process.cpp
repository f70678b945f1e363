#include "process.hpp"

#include <csignal>
#include <cstdlib>
#include <string_view>

#include <malloc.h>

#include "eofkit/run.hpp"

namespace eofkit::app {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): these run before any thread reads the environment.
std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void set_unless_given(const char* name, const char* value) { setenv(name, value, 0); }
// NOLINTEND(concurrency-mt-unsafe)

extern "C" void end_cleanly(int signal) {
  remove_partial_outputs();
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

}  // namespace

void choose_mpi_defaults() {
  const std::string_view ranks = variable("OMPI_COMM_WORLD_SIZE");
  const bool is_alone = ranks.empty() && variable("PMIX_RANK").empty() && variable("PMI_RANK").empty() &&
                        variable("SLURM_PROCID").empty();
  // On one node, looking for network hardware is most of the start-up time, and nothing needs to listen.
  if (is_alone || (!ranks.empty() && ranks == variable("OMPI_COMM_WORLD_LOCAL_SIZE"))) {
    set_unless_given("OMPI_MCA_pml", "ob1");
    set_unless_given("OMPI_MCA_btl", "self,vader");
  }
  // Before Open MPI 4.1.7, data sieving can silently corrupt collective writes.
  set_unless_given("OMPI_MCA_fbtl_posix_write_datasieving", "0");
}

void tame_allocator() {
#ifdef __GLIBC__
  // By default these thresholds rise with use, until freed buffers of 32 MiB stay resident.
  constexpr int threshold = 4 << 20;
  mallopt(M_MMAP_THRESHOLD, threshold);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, threshold);  // NOLINT(concurrency-mt-unsafe)
#endif
}

void clean_up_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXCPU}) {
    if (std::signal(signal, end_cleanly) == SIG_IGN) (void)std::signal(signal, SIG_IGN);  // As under nohup.
  }
  (void)std::signal(SIGXFSZ, SIG_IGN);  // The write then fails with a message.
}

}  // namespace eofkit::app
