#pragma once

#include <stdexcept>
#include <string>

namespace eofkit {

/// Why a call failed. The values are the program's exit statuses.
enum class ErrorKind {
  other = 1,        ///< Anything else, such as a full disk.
  input = 2,        ///< The request or the data cannot be used.
  convergence = 3,  ///< The solver did not meet the tolerance.
  stopped = 75,     ///< By `request_stop`. With a checkpoint, the same call resumes.
};

/// The only exception that eofkit throws. A collective call throws the same error on every rank.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace eofkit
