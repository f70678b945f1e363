#include "dataset/catalog/assembly.hpp"

#include "dataset/saved/listed_files.hpp"

namespace eofkit::dataset {

void assemble(InputFiles& files, const Assembly& assembly) { mount_catalogs(assembly.comm, files); }

}  // namespace eofkit::dataset
