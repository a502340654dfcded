# These are the compilers and libraries for the wheel, and for any machine that lacks its own. `make` installs them.
name: thresher
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils=2.46.1
  - gcc=12.4.0
  - gxx=12.4.0
  - sysroot_linux-64=2.28
  - cmake=4.3.3
  - ninja=1.13.2
  - pkg-config=0.29.2
  - python=3.12.15
  - cfitsio=4.6.4
  - cli11=2.7.2
  - cppzmq=4.9.0
  - fmt=12.2.0
  - hdf5=2.1.0=nompi*
  # HDF5 and CFITSIO link this. Later releases would bring ICU into the wheel.
  - libcurl=8.20.0
  - libdeflate=1.26
  - liblzf=3.6
  - liblzma-devel=5.8.3
  - lz4-c=1.10.0
  - nlohmann_json=3.12.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
  # Later builds need a newer C++ runtime than the wheel may ask of the system.
  - zeromq=4.3.4=h9c3ff4c_1
  - zlib=1.3.2
  - zstd=1.5.7
  - benchmark=1.9.5
  - gmock=1.17.0
  # The tests of ranks give mpirun options that its release 5 has dropped.
  - openmpi=4.1.6
