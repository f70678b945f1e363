// What a page draws of a result. Each kind of result has a file in report/kinds that fills this in, and a
// script in report/page/kinds that arranges its figures.
#pragma once

#include "results/modes/saved_modes.hpp"
#include "results/report/facts.hpp"

namespace eofkit::html {

/// How the points of a cell are merged, and how the result becomes one byte. 0 is always missing.
enum class Coding : std::uint8_t {
  /// The mean, as q for s t |t|, where t = (q − 128) / 127 and s is the largest magnitude in its map. The
  /// square keeps weak signals apart beside strong ones.
  signed_mean,
  /// The mean of positive values, in equal ratios from the least in its map at 1 to the largest at 255.
  positive_mean,
  /// The largest p-value in the same way, and at least `least_p_value`.
  p_value,
  /// The share of flags that are set, in equal steps. 1 means none and 255 all, and never nearly that.
  share,
};
inline constexpr double least_p_value = 1e-6;

/// A variable of the file with a map for each mode, or for each mode and frame.
struct Stack {
  std::string key;  ///< Its name for the page's script.
  std::string variable;
  Coding coding = Coding::signed_mean;
  std::string subtracted;  ///< Another variable of the same shape, if any.
};

/// The stacks on one grid.
struct MappedField {
  std::string name;
  std::string units;
  std::shared_ptr<const dataset::Field> grid;  ///< One of its stacks, with the maps for samples.
  std::vector<Stack> stacks;                   ///< The first has every point that the others have.
  std::string level_shares;                    ///< A variable (mode, level) that the file may have.
  std::string side;                            ///< "left" or "right", of coupled modes.
};

/// A variable (time[, member], mode), and any others of its shape that go with it.
struct Series {
  dataset::Field field;
  std::string overlay;    ///< Drawn over it, such as an envelope.
  std::string imaginary;  ///< Then the field is the real part.
};

struct Contents {
  std::string kind;  ///< As its script is registered.
  Index modes = 0;
  std::vector<Index> conjugates;    ///< Modes that get no figures, since those of the one before show both.
  std::vector<MappedField> fields;  ///< The last are left out if there are too many.
  /// The coordinate of an axis after `mode`, such as lags, whose entries are the frames of a slider.
  std::optional<std::string> frame_axis;
  std::vector<Series> series;
  /// All else that the script needs, such as a spectrum.
  std::function<Json(const Tables&)> facts;
  std::string path;  ///< `open_contents` sets this.
};

/// Collective, all. The first takes any result that has a report, and throws an input error for other files.
[[nodiscard]] Contents open_contents(const parallel::Communicator& comm, const std::string& path);
/// Of `eof` or `project`.
[[nodiscard]] Contents contents_of_modes(const parallel::Communicator& comm, const std::string& path);
[[nodiscard]] Contents contents_of_regression(const parallel::Communicator& comm, const std::string& path);
[[nodiscard]] Contents contents_of_coupled_modes(const parallel::Communicator& comm, const std::string& path);

/// One variable of saved modes, with these stacks. Their variables get its suffix.
[[nodiscard]] MappedField mapped_field(const results::SavedModes& saved,
                                       const results::SavedVariable& variable, std::vector<Stack> stacks);

}  // namespace eofkit::html
