// Datasets of the interpreter, as _staging.py hands them over.
#pragma once

#include <deque>

#include <nanobind/nanobind.h>

#include "io/memory_file.hpp"

namespace eofkit::python {

/// While it lives, requests can name the datasets. Make and destroy it with the interpreter's lock held, and
/// use the library without: its threads call the interpreter for lazy values.
class HeldInputs {
 public:
  /// `datasets` is a sequence of `Held`, and must outlive it and every array that is opened from it.
  explicit HeldInputs(nanobind::handle datasets);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::deque<io::Mount> mounts_;
};

/// Adds `Server`, which lends datasets to the ranks of a job.
void bind_held(nanobind::module_& module);

}  // namespace eofkit::python
