# This is the conda package, with the command and the Python package for the CPU. Build it with
#   rattler-build build --recipe packaging/conda --channel conda-forge

context:
  # The conda package is always of the same version as CMakeLists.txt, which its test checks.
  version: 0.1.0

package:
  name: thresher
  version: ${{ version }}

source:
  - path: ../..
  - url: https://files.pythonhosted.org/packages/1d/2e/e3e6035ba1b7358033ad15e07ed0d49ba1b1298fdfa9ea8814a8ccc39df8/pykokkos-base-0.0.7.tar.gz
    sha256: 6339daced1e81a2748f381847d8717cd77d824407da3c263b9491b5630c642b0
    file_name: pykokkos-base-0.0.7.tar.gz
    target_directory: cache
  - url: https://files.pythonhosted.org/packages/d0/28/e2b293b1744a63dd61465fdefe1b15d1d9bdbf6ff72fca4cb2f629084a14/ducc0-0.42.0.tar.gz
    sha256: 4e11c59b53a43355b053aebb2a62ee16eebeed026575f7d216cf09d437ce52ef
    file_name: ducc0-0.42.0.tar.gz
    target_directory: cache

build:
  script:
    env:
      CMAKE_BUILD_PARALLEL_LEVEL: ${{ env.get("CMAKE_BUILD_PARALLEL_LEVEL", default="") }}
    content: >-
      $PYTHON -m pip install . --verbose --no-deps --no-build-isolation
      -Ccmake.define.THRESHER_ENGINES=${{ engines }} -Ccmake.define.THRESHER_CPU_ARCH=x86-64-v2
      -Ccmake.define.THRESHER_ENABLE_MPI=OFF -Ccmake.define.THRESHER_CACHE_DIR=$SRC_DIR/cache
      -Ccmake.define.CMAKE_UNITY_BUILD=ON -Ccmake.define.CMAKE_UNITY_BUILD_BATCH_SIZE=0

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
    - cfitsio
    - cli11
    - cppzmq >=4.7
    - fmt
    - hdf5 >=1.14 nompi*
    - libdeflate
    - libgomp
    - liblzf
    - liblzma-devel
    - lz4-c
    - nanobind >=2.7
    - nlohmann_json
    - pip
    - python
    - scikit-build-core >=0.11
    - tomlplusplus
    - xxhash
    - zeromq
    - zlib
    - zstd
  run:
    - h5py >=3.10
    - numpy >=1.26
    - python

tests:
  - python:
      imports: [thresher]
  - script:
      - thresher --version | grep -x "thresher ${{ version }}"
      - scripts/demo "$PREFIX"
    files:
      source: [scripts/demo, docs/examples/z.toml]

about:
  summary: Reduces experimental-physics data on GPUs
