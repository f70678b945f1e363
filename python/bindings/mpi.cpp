#include <string>

#include <mpi.h>
#include <nanobind/stl/string.h>

#include "lone_mpi.hpp"
#include "parts.hpp"

namespace eofkit::python {
namespace {

std::string mpi_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find('\0'));
}

bool is_mpi_running() {
  int is_started = 0;
  int is_stopped = 0;
  MPI_Initialized(&is_started);
  MPI_Finalized(&is_stopped);
  return is_started != 0 && is_stopped == 0;
}

}  // namespace

void bind_mpi(nanobind::module_& module) {
  module.attr("program") = EOFKIT_PROGRAM;
  module.attr("mpiexec") = EOFKIT_MPIEXEC;
  module.def("mpi_library", mpi_library);
  module.def("is_mpi_running", is_mpi_running);
  module.def("stop_lone_mpi", stop_lone_mpi);
}

}  // namespace eofkit::python
