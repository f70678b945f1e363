// The parts of eofkit._core that have files of their own.
#pragma once

#include <nanobind/nanobind.h>

namespace eofkit::python {

void bind_mpi(nanobind::module_& module);
void bind_samples(nanobind::module_& module);

}  // namespace eofkit::python
