#pragma once

#include <string>
#include <utility>

#include "core/messages/phrase.hpp"

namespace eofkit {

/// A fault in the request or the data. The message names the file, the cause and the way out. It is a
/// `phrase`.
template <class... Args>
[[nodiscard]] Error input_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::input, phrase(format, std::forward<Args>(args)...)};
}

/// A fault of the machine or of a library.
template <class... Args>
[[nodiscard]] Error failure(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::other, phrase(format, std::forward<Args>(args)...)};
}

/// Checks a contract between parts of eofkit. It holds in release builds too.
inline void require(bool condition, const char* contract) {
  if (!condition) throw failure("internal error: expected {}", contract);
}

/// Runs `work`, and puts `subject` before the message of any Error that it throws.
template <class Work>
decltype(auto) about(const std::string& subject, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.kind(), subject + ": " + error.draft());
  }
}

}  // namespace eofkit
