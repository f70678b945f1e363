#include <exception>

#include <mpi.h>

#include "command_line.hpp"
#include "console.hpp"
#include "process.hpp"

namespace eofkit::app {
namespace {

/// Returns the exit status, which is the same on every rank.
int run(int argc, const char* const* argv, Console& console) {
  try {
    const Invocation invocation = parse_command_line(argc, argv);
    const Observer observer = console.observer(invocation.quiet);
    if (const auto* request = std::get_if<EofRequest>(&invocation.command))
      console.print(eof(MPI_COMM_WORLD, *request, observer));
    if (const auto* request = std::get_if<ProjectRequest>(&invocation.command))
      console.print(project(MPI_COMM_WORLD, *request, observer));
    if (const auto* request = std::get_if<ReconstructRequest>(&invocation.command))
      console.describe(reconstruct(MPI_COMM_WORLD, *request, observer).description);
    if (const auto* request = std::get_if<InfoRequest>(&invocation.command))
      console.describe(info(MPI_COMM_WORLD, *request, observer).description);
    if (const auto* request = std::get_if<RechunkRequest>(&invocation.command))
      console.describe(rechunk(MPI_COMM_WORLD, *request, observer).description);
    if (const auto* request = std::get_if<ExtractRequest>(&invocation.command))
      console.describe(extract(MPI_COMM_WORLD, *request, observer).description);
    if (const auto* request = std::get_if<StatsRequest>(&invocation.command))
      console.describe(stats(MPI_COMM_WORLD, *request, observer).description);
    if (const auto* request = std::get_if<SynthRequest>(&invocation.command))
      console.print(synth(MPI_COMM_WORLD, *request, observer));
    if (const auto* request = std::get_if<PrintText>(&invocation.command)) console.print(request->text);
    return 0;
  } catch (const Error& error) {
    console.error(error.what());
    return static_cast<int>(error.kind());
  } catch (const std::exception& error) {
    console.error(error.what());
    return static_cast<int>(ErrorKind::other);
  }
}

}  // namespace
}  // namespace eofkit::app

int main(int argc, char** argv) {
  eofkit::app::choose_mpi_defaults();
  eofkit::app::tame_allocator();
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  eofkit::app::clean_up_on_signals();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  eofkit::app::Console console(rank == 0);
  const int status = eofkit::app::run(argc, argv, console);
  MPI_Barrier(MPI_COMM_WORLD);  // The launcher kills every rank when one fails, so rank 0 must have spoken.
  MPI_Finalize();
  return status;
}
