#include <chrono>
#include <exception>
#include <thread>

#include <mpi.h>

#include "command_line.hpp"
#include "console.hpp"
#include "launch.hpp"
#include "process.hpp"

namespace eofkit::app {
namespace {

/// For a job of one rank. Of separate jobs, only the first speaks.
bool is_launched_properly(const Launch& launch, Console& console) {
  console.warn(launch.warning_of_one_rank());
  const std::string error = launch.error_of_one_rank();
  if (error.empty()) return true;
  if (launch.task == 0) console.error(error);
  if (launch.task != 0)
    std::this_thread::sleep_for(std::chrono::seconds(2));  // The first to fail can end the others.
  return false;
}

/// Returns the exit status, which is the same on every rank unless the result cannot be printed.
int run(int argc, const char* const* argv, Console& console) {
  try {
    const Invocation invocation = parse_command_line(argc, argv);
    handle_signals(invocation.keeps_checkpoints);
    const Printout printout = invocation.run(MPI_COMM_WORLD, console.observer(invocation.quiet));
    std::visit([&](const auto& result) { console.print(result); }, printout);
    return 0;
  } catch (const Error& error) {
    const std::string message = error.worded(Console::wording());
    error.kind() == ErrorKind::stopped ? console.say(message) : console.error(message);
    return static_cast<int>(error.kind());
  } catch (const std::exception& error) {
    console.error(error.what());
    return static_cast<int>(ErrorKind::other);
  }
}

}  // namespace
}  // namespace eofkit::app

int main(int argc, char** argv) {
  using namespace eofkit::app;
  hold_signals();
  tame_allocator();
  const Launch launch = Launch::detect();
  Console(true).warn(launch.warning_before_mpi());
  launch.around_mpi_start([&] {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  });
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  Console console(rank == 0);
  const int status = ranks > 1 || is_launched_properly(launch, console)
                         ? run(argc, argv, console)
                         : static_cast<int>(eofkit::ErrorKind::input);
  MPI_Barrier(MPI_COMM_WORLD);  // The launcher kills every rank when one fails, so rank 0 must have spoken.
  MPI_Finalize();
  return status;
}
