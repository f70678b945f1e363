// Reading back a NetCDF file of modes, of one side of coupled modes, or of a projection on some.
#pragma once

#include "eofkit/modes.hpp"
#include "results/modes/modes_file.hpp"

namespace eofkit::results {

/// Stored as `eofkit_projection_version`, in an output of `project`. Version 2 is for modes of version 3.
inline constexpr int projection_format_version = 2;

/// Coupled modes have this in place of `eofkit_format_version`, so that no reader takes them for plain ones.
inline constexpr const char* coupled_version_attribute = "eofkit_coupled_version";
inline constexpr int coupled_format_version = 1;

/// The input error for a variable that a modes file should have, and lacks or has in another shape.
[[nodiscard]] Error incomplete(const std::string& name);

/// One analysed variable of a modes file.
struct SavedVariable {
  std::string name;    ///< As the input had it, with any groups.
  std::string suffix;  ///< Of its variables in the file.
  std::string units;
  std::shared_ptr<const dataset::Field> patterns;  ///< Its `eof` or `eof_real`, with the modes for samples
                                                   ///< and lags for members. It gives the grid.

  [[nodiscard]] const Attributes& attributes() const { return patterns->variable.attributes; }
};

/// The same on every rank. It holds metadata and axes, and reads the rest when asked.
class SavedModes {
 public:
  enum class Takes : std::uint8_t { modes, also_projections };

  /// Collective. Throws an input error unless this is a whole file of such a kind, in a known format. Coupled
  /// modes need a `side`, whose attributes then have their plain names, and other files must have none.
  SavedModes(const parallel::Communicator& comm, std::string path, Takes takes = Takes::modes,
             Side side = Side::automatic);

  /// Collective.
  [[nodiscard]] static bool holds_coupled_modes(const parallel::Communicator& comm, const std::string& path);

  [[nodiscard]] bool is_coupled() const { return side_ != Side::automatic; }
  [[nodiscard]] Side side() const { return side_; }
  /// "_left" or "_right", or else empty.
  [[nodiscard]] std::string side_suffix() const;
  /// That of the modes, or of those that a projection is on. Coupled modes have the form of plain EOFs.
  [[nodiscard]] const methods::ModeForm& form() const { return form_; }
  /// The variables that hold "pc", "eof" or "adjoint", without a suffix: itself, or its two parts.
  [[nodiscard]] std::vector<std::string> parts_of(const std::string& name) const;
  /// Of the series, or of their real part.
  [[nodiscard]] std::string series_name() const { return parts_of("pc")[0] + side_suffix(); }
  /// Then a series is Σ weight × adjoint × (prepared value − any pair_mean), and no fit of the patterns.
  [[nodiscard]] bool has_adjoints() const { return is_coupled() || form_.has_adjoints(); }

  /// Then it has series and patterns, and none of the other maps.
  [[nodiscard]] bool is_projection() const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] Index modes() const { return schema_.find(series_name())->shape.back(); }
  [[nodiscard]] const std::vector<SavedVariable>& variables() const { return variables_; }
  [[nodiscard]] const TermLayout& terms() const { return terms_; }

  /// Collective. All of a small variable, which must have this size, with NaN for missing.
  [[nodiscard]] std::vector<double> values(const parallel::Communicator& comm, const std::string& name,
                                           Index size) const;
  /// Collective. Its `pc`, as a field whose timeline has the samples within a period.
  [[nodiscard]] dataset::Field open_series(const parallel::Communicator& comm,
                                           const spec::Dates& period) const;
  /// Collective. The same for all samples that the modes describe, which under an embedding are not those of
  /// `pc`.
  [[nodiscard]] dataset::Field open_samples(const parallel::Communicator& comm,
                                            const spec::Dates& period) const;
  /// Collective. For each mode, counted from 0, the other of its oscillating pair, or −1 if the file lacks
  /// that. A mode that is in no pair has itself.
  [[nodiscard]] std::vector<Index> partners(const parallel::Communicator& comm) const;

 private:
  void read_header(Takes takes);
  [[nodiscard]] std::string suffix_for(const std::string& name) const;

  std::string path_;
  Side side_;
  Schema schema_;
  methods::ModeForm form_;
  TermLayout terms_;
  std::vector<SavedVariable> variables_;
};

/// The maps of one variable, as the columns of matrices with a row for each point and NaN for missing.
/// Threads may read at once. Errors name the file.
class SavedMaps {
 public:
  SavedMaps(const SavedModes& saved, const SavedVariable& variable);

  [[nodiscard]] bool has(const std::string& name) const { return arrays_.contains(name); }
  /// `name` has no suffix. As many maps are read as `to` has columns. They are numbered as the columns of a
  /// `ModeForm`: a complex "eof" or "adjoint" has each mode's two parts in turn.
  void read(const std::string& name, const Box& box, linalg::View to) const;
  void read(const std::string& name, std::span<const Index> points, linalg::View to) const;
  [[nodiscard]] std::vector<double> read_map(const std::string& name, Index map, const Box& box) const;
  /// The same for the terms, as `TermLayout` lays them out. `where` is a box or some points.
  void read_terms(const auto& where, linalg::View to) const {
    read("climatology", where, to.columns({0, terms_.trend_column()}));
    read("trend", where, to.columns({terms_.trend_column(), terms_.scale_column()}));
    read("scale", where, to.columns({terms_.scale_column(), terms_.size()}));
  }

 private:
  std::string path_;
  TermLayout terms_;
  bool is_complex_;
  Shape grid_;
  std::map<std::string, std::pair<Variable, std::shared_ptr<const io::Array>>> arrays_;
};

}  // namespace eofkit::results
