# The conda package: the program, the library with its headers, the manual and the Python package.
# scripts/package-conda builds it, and the wheel is made from it.
context:
  version: 0.1.0
  abi3: ${{ match(python, ">=3.12") }} # nanobind's first stable ABI.

package:
  name: eofkit
  version: ${{ version }}

source:
  path: ../..

build:
  number: ${{ env.get("EOFKIT_BUILD_NUMBER", default="0") | int }}
  skip: not linux
  python:
    version_independent: ${{ abi3 }}
    skip_pyc_compilation: ["share/**"]
  script:
    file: build.sh
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default=".ccache") }}
      SKBUILD_WHEEL_PY_API: ${{ "cp312" if abi3 else "" }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - ccache
    - cmake
    - ninja
  host:
    - python
    - if: abi3
      then: python-abi3
    - pip
    - nanobind >=2.4
    - scikit-build-core >=0.11
    - openmpi
    - hdf5
    - hdf5 * mpi_openmpi_*
    - libnetcdf
    - libnetcdf * mpi_openmpi_*
    - libblas
    - liblapack
    - arpack * nompi_*
    - scalapack
    - eccodes
    - libarrow
    - libparquet
    - libcurl
    - libudunits2
    - udunits2
    - blosc
    - isa-l
    - libdeflate
    - lz4-c
    - zstd
    - fmt
    - libhwy
    - pugixml
    - cereal
    - cli11
    - eigen
    - libboost-devel
    - nanoflann
    - nlohmann_json
  run:
    - python
    - cftime
    - netcdf4 >=1.6
    - numpy >=1.24
    - pandas
    - tqdm >=4.60
    - xarray >=2023.1
    - ${{ pin_compatible("eccodes") }}
    - ${{ pin_compatible("libudunits2") }}
    - ca-certificates
    - tzdata
  ignore_run_exports:
    from_package: [libboost-devel] # Only its headers are used.

tests:
  - python:
      imports: [eofkit]
  - script:
      - eofkit synth -o field.nc
      - eofkit eof field.nc -o modes.nc

about:
  summary: Exact EOFs of large climate fields
  license: BSD-3-Clause
  license_file: LICENSE
