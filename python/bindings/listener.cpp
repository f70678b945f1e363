#include "listener.hpp"

#include "eofkit/error.hpp"

namespace eofkit::python {

namespace nb = nanobind;

template <class Work>
void Listener::in_python(Work work) {
  if (raised_) return;
  const nb::gil_scoped_acquire lock;
  try {
    work();
  } catch (const nb::python_error&) {
    raised_ = std::current_exception();
  }
}

Observer Listener::observer() {
  const auto pass_on = [this](bool is_notice) {
    return [this, is_notice](std::string_view text) {
      in_python([&] { hear_(is_notice, nb::bytes(text.data(), text.size())); });
    };
  };
  return {.info = pass_on(false),
          .notice = pass_on(true),
          .progress = [this](std::string_view activity, double fraction) { on_progress(activity, fraction); },
          .wording = Wording::keywords};
}

void Listener::on_progress(std::string_view activity, double fraction) {
  // Waiting for the lock takes 5 ms whenever another Python thread is busy.
  if (Clock::now() - last_heeded_ > std::chrono::milliseconds(100)) {
    in_python([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      show_progress_(nb::bytes(activity.data(), activity.size()), fraction);
    });
    last_heeded_ = Clock::now();
  }
  if (raised_ && is_alone_) throw Error(ErrorKind::stopped, "interrupted");
}

void Listener::raise_pending() const {
  if (raised_) std::rethrow_exception(raised_);
}

}  // namespace eofkit::python
