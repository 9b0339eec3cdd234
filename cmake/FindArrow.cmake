# Finds Apache Arrow's and Parquet's C++ libraries in a pyarrow wheel's folder or an ordinary prefix: Arrow_ROOT, the
# system, or Arrow_FALLBACK. Defines Arrow::parquet.

find_path(Arrow_INCLUDE_DIR parquet/arrow/reader.h HINTS ${Arrow_FALLBACK} PATH_SUFFIXES include)
foreach(_name arrow parquet)
  # A wheel has no links without a version.
  file(GLOB _versioned "${Arrow_INCLUDE_DIR}/../lib${_name}.so.*")
  list(TRANSFORM _versioned REPLACE ".*/" "")
  find_library(Arrow_${_name}_LIBRARY NAMES ${_versioned} ${_name} HINTS "${Arrow_INCLUDE_DIR}/.." PATH_SUFFIXES lib)
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Arrow REQUIRED_VARS Arrow_parquet_LIBRARY Arrow_arrow_LIBRARY Arrow_INCLUDE_DIR)

if(Arrow_FOUND AND NOT TARGET Arrow::parquet)
  add_library(Arrow::parquet INTERFACE IMPORTED GLOBAL)
  target_link_libraries(Arrow::parquet INTERFACE "${Arrow_parquet_LIBRARY}" "${Arrow_arrow_LIBRARY}")
endif()
