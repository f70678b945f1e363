// What follows the options in each command's help.
#pragma once

#include <map>
#include <string>

namespace eofkit::app {

[[nodiscard]] inline std::string examples_of(const std::string& command) {
  // clang-format off
  static const std::map<std::string, const char*> examples = {
{"eof", R"(Examples:
  eofkit eof sst.nc -k 5 -o modes.nc --report modes.html
  eofkit eof slp.zarr --lat 20N:80N --lon 90W:40E --anomaly monthly --season DJFM -o modes.nc
  eofkit eof 'thetao_*.nc' --vertical integral --level 0:700 --anomaly monthly -o upper_ocean.nc
  eofkit eof sst.nc slp.nc -v sst -v slp --anomaly monthly --detrend --rotate varimax -o coupled.nc
  mpirun -n 8 eofkit eof 'thetao_*.nc' -k 20 -o modes.nc
  srun eofkit eof ocean.h5 -v rows --row-coords rows.csv -k 100 -o svd.h5

Exit status: 0 done; 2 the command line or the input cannot be used;
3 the solver did not converge; 75 stopped with a checkpoint; 1 anything else.)"},

{"index", R"(Each prints the eof command that it stands for, and any option overrides the recipe's.

Examples:
  eofkit index nao 'psl_*.nc' --season DJFM -o nao.csv
  eofkit index pdo sst.nc --base 1971:2000 -o pdo.nc)"},

{"mca", R"(Examples:
  eofkit mca sst.nc --lat 20S:20N --with rain.nc -v pr --anomaly monthly -k 4 -o links.nc
  eofkit mca sst.nc --with 'z500_*.grib' --lat 20N:90N --season DJF --surrogates 999 -o links.nc)"},

{"cca", R"(Examples:
  eofkit cca sst.nc --lat 20S:20N --with stations.csv --anomaly monthly --lag 3 --pcs 8,6 -o links.nc)"},

{"pop", R"(Examples:
  eofkit pop sst.nc --lat 20S:20N --anomaly monthly --detrend --pcs 10 --lag 3 -o pops.nc --report pops.html)"},

{"lfca", R"(Examples:
  eofkit lfca sst.nc --anomaly monthly --pcs 30 --cutoff 10y -k 3 -o slow.nc --report slow.html)"},

{"project", R"(Examples:
  eofkit project enso.nc sst_2025.nc -o latest.csv
  eofkit project nao.nc 'psl_model_*.nc' --regrid --climatology own -o model_nao.nc)"},

{"reconstruct", R"(Examples:
  eofkit reconstruct modes.nc -k 3 --time 1997:1998 --anomalies -o el_nino.nc)"},

{"regress", R"(The steps in time that SERIES records are the field's too, unless an option says otherwise.

Examples:
  eofkit regress enso.nc rain.nc -k 2 -o maps.nc --report maps.html
  eofkit regress nino34.csv 'slp_*.nc' --anomaly monthly --detrend --lags -6:12 -o lagged.nc)"},

{"report", R"(Examples:
  eofkit report modes.nc -o modes.html
  eofkit report ocean_modes.nc -k 3 -o ocean.html)"},

{"info", R"(Examples:
  eofkit info 'thetao_*.nc'
  eofkit info history/ -v ssh --grid mesh.nc --time 2000:2009 --json)"},

{"catalog", R"(Examples:
  eofkit catalog 'era5/*.nc' -o era5.json && eofkit eof era5.json --time 2020:2020 -o modes.nc
  mpirun -n 8 eofkit catalog @files.txt -o all.json)"},

{"rechunk", R"(Examples:
  eofkit rechunk 'tas_*.nc' --chunks time=-1,lat=30,lon=30 -o series.zarr
  mpirun -n 8 eofkit rechunk 'ocean_*.nc' -v thetao -v so --chunks eof --codec deflate:4 --memory 1G -o ocean.nc)"},

{"prepare", R"(Only the steps that are asked for are done.

Examples:
  eofkit prepare sst.nc --anomaly monthly --base 1991:2020 -o anomalies.nc
  mpirun -n 8 eofkit prepare 'thetao_*.nc' --vertical mean --level 0:300 --resample year -o upper.zarr)"},

{"extract", R"(Examples:
  eofkit extract sst.nc --lat 5S:5N --lon 170W:120W --mean --anomaly monthly --base 1991:2020 -o nino34.csv
  eofkit extract 'slp_*.nc' --at 12.5S,130.8E --at 17.5S,149.6W -o darwin_tahiti.csv
  eofkit extract 'tas_*.nc' --stations stations.csv -o stations.nc)"},

{"stats", R"(Examples:
  eofkit stats 'sst_*.nc' --time 1991:2020 --by month -o climatology.nc)"},

{"synth", R"(Examples:
  eofkit synth -o field.nc --land 0.3 && eofkit eof field.nc -o modes.nc
  srun eofkit synth -o ocean.h5 --shape time=1477,depth=40,lat=360,lon=720 --type float64 --noise 1e-5)"}};
  // clang-format on
  return examples.at(command);
}

}  // namespace eofkit::app
