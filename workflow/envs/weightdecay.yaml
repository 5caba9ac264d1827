# The libraries that the scripts need, for `snakemake --sdm conda`. They find `weightdecay` itself where Snakemake does.
channels: [conda-forge]
dependencies:
  - python=3.11
  - loky=3
  - matplotlib-base=3.11
  - netcdf4=1.7
  - numba>=0.66
  - numpy=2.4
  - pydantic=2.14
  - ruamel.yaml>=0.18
  - scipy=1.17
  - xarray=2026.9
  - pip
  - pip: # conda-forge lags behind on these
      - filelock>=4.7
      - platformdirs>=4
      - threadpoolctl>=3.8
