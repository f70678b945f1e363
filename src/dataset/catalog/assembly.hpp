// Inputs that are not arrays in files, made to look as if they were.
#pragma once

#include "dataset/catalog/inputs.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"
#include "spec/input.hpp"

namespace eofkit::dataset {

/// What assembling may use.
struct Assembly {
  const parallel::Communicator& comm;
  const spec::Input& input;
  parallel::ThreadPool& pool;
  Index spare = 0;  ///< The bytes that a rank may still allocate. What stays allocated is lost to the run.
  std::string scratch;  ///< A folder for what does not fit.
  Journal& journal;
  bool keeps_to_box = false;  ///< Whether nothing outside the input's latitudes and longitudes will be read.
  std::string factor;         ///< A variable that may be read besides the input's.
  const InputFiles* other_field = nullptr;  ///< Assembled already. The two may have files in common.
};

/// `name`, or another if the other field has mounted the same files under that.
[[nodiscard]] inline std::string unmounted_name(const std::string& name) {
  return io::Mount::find(name) ? name + " (again)" : name;
}

/// Collective. GRIB messages and the rows of tables lie in any order over any number of files, so those files
/// are read as one. Each such set moves from `data` to `parts`, and a mounted name takes its place.
void assemble(InputFiles& files, const Assembly& assembly);

}  // namespace eofkit::dataset
