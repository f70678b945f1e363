// Values that the caller holds in memory, read as those of a variable that a file only declares.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

struct LentValues {
  const void* data = nullptr;  ///< The first element, in the machine's byte order.
  ValueType type = ValueType::float64;
  Shape strides;  ///< In elements, and of either sign. The shape is the declared one.
};

/// While it lives, this process reads a variable of an HDF5 file from `values`, which must outlive it.
class Loan {
 public:
  Loan(std::string path, std::string variable, LentValues values);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

 private:
  std::string path_;
  std::string variable_;
};

/// `file`, which is at `path`, with any values that are lent to it.
[[nodiscard]] std::unique_ptr<File> with_loans(const std::string& path, std::unique_ptr<File> file);

}  // namespace eofkit::io
