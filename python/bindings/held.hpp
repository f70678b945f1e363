// Datasets in the interpreter's memory, as _staging.py hands them over.
#pragma once

#include <deque>

#include <nanobind/nanobind.h>

#include "io/memory_file.hpp"

namespace eofkit::python {

/// While it lives, requests can name the datasets. Make and destroy it with the interpreter's lock held.
class HeldInputs {
 public:
  /// `datasets` is a sequence of `Held`, and must outlive it.
  explicit HeldInputs(nanobind::handle datasets);

 private:
  std::deque<io::Mount> mounts_;
};

}  // namespace eofkit::python
