#include "dataset/catalog/assembly.hpp"

namespace eofkit::dataset {

void assemble(InputFiles& /*files*/, const Assembly& /*assembly*/) {}

}  // namespace eofkit::dataset
