# micromamba create -f environment.yml, or conda env create -f environment.yml
# The releases of requirements.txt, as near as conda-forge has them. It does not have Snakemake.
name: weightdecay
channels: [conda-forge]
dependencies:
  - python=3.11
  - loky=3
  - matplotlib-base=3.11
  - netcdf4=1.7
  - numba>=0.66
  - numpy=2.4
  - pydantic=2.14
  - scipy=1.17
  - xarray=2026.9
  - pip
  - pip:
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0 ; sys_platform != 'win32'
      - --editable .[test]
