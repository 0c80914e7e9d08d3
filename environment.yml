# All that tgpipe needs, for users without root. docs/reference/clusters.md has the commands.
name: tgpipe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake >=3.18
  - make
  - openmpi >=5
  - hdf5 * mpi_openmpi_*
  - openblas
  - libopenblas * openmp_*
  - jansson
  - libarchive
  - zlib
  - libiconv
  - metis
  # For the tests.
  - cxx-compiler
  - cmocka
  - pkg-config
  - python
  - pytest
  - h5py
  - numpy
