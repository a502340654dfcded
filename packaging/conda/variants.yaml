# These are the compilers, the oldest glibc, the Python and the engines for which recipe.yaml is built.
c_compiler: [gcc]
c_compiler_version: ["12"]
cxx_compiler: [gxx]
cxx_compiler_version: ["12"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
python: ["3.12"]
engines: ["x86-64-v2,x86-64-v3,x86-64-v4"]
