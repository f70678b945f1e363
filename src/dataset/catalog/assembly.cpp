#include "dataset/catalog/assembly.hpp"

#include "dataset/catalog/grib_assembly.hpp"
#include "dataset/pivot/pivot.hpp"
#include "dataset/saved/listed_files.hpp"

namespace eofkit::dataset {

void assemble(InputFiles& files, const Assembly& assembly) {
  mount_catalogs(assembly.comm, files, assembly.other_field);
  assemble_table(files, assembly);
  assemble_grib(files, assembly);
}

}  // namespace eofkit::dataset
