# Runs as a wheel is installed from the build. Copies the libraries that the extension `built` needs into the package,
# except for the C and C++ runtime and those that PyTorch loads. Each copy gets a name of its own, since the loader
# would otherwise hand it to any other module that asks for that library.

cmake_policy(VERSION 3.24)
set(package "${CMAKE_INSTALL_PREFIX}/graphfit")
set(runtime "ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")
set(of_pytorch "lib(torch|c10|gomp|omp|iomp|cudart|cusparse)")
file(GET_RUNTIME_DEPENDENCIES MODULES "${built}" RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(${runtime}|${of_pytorch})")

function(patch file)
  execute_process(COMMAND "${patchelf}" ${ARGN} "${file}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(renames)
foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  list(APPEND renames --replace-needed "${name}" "graphfit-${name}")
endforeach()

file(MAKE_DIRECTORY "${package}/lib")
foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  set(copy "${package}/lib/graphfit-${name}")
  file(COPY_FILE "${library}" "${copy}")
  patch("${copy}" --set-soname "graphfit-${name}" ${renames})
  patch("${copy}" --force-rpath --set-rpath "$ORIGIN")
endforeach()

get_filename_component(extension "${built}" NAME)
patch("${package}/${extension}" ${renames})
patch("${package}/${extension}" --force-rpath --set-rpath "$ORIGIN/lib")
