#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace eofkit {

/// Why a call failed. The values are the program's exit statuses.
enum class ErrorKind {
  other = 1,        ///< Anything else, such as a full disk.
  input = 2,        ///< The request or the data cannot be used.
  convergence = 3,  ///< The solver did not meet the tolerance.
  stopped = 75,     ///< By `request_stop`. With a checkpoint, the same call resumes.
};

/// How a message writes an option: `--min-valid 0.5` or `min_valid=0.5`.
enum class Wording { flags, keywords };

/// The only exception that eofkit throws. A collective call throws the same error on every rank. `what()`
/// gives the cause and the way out, with options as flags.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& draft);

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  /// The long names of the options that the message blames or suggests, in its order.
  [[nodiscard]] std::vector<std::string> options() const;
  [[nodiscard]] std::string worded(Wording wording) const;
  /// The message with its options not yet worded, to build another Error on.
  [[nodiscard]] const char* draft() const noexcept { return draft_.what(); }

 private:
  ErrorKind kind_;
  std::runtime_error draft_;  // Unlike a string, it is copied without throwing.
};

}  // namespace eofkit
