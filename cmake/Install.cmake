include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/graphfit")
set_target_properties(graphfit_kernels PROPERTIES EXPORT_NAME kernels)
# So that the installed program finds LibTorch where the build did.
set_target_properties(graphfit_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS graphfit graphfit_kernels graphfit_cli EXPORT graphfitTargets FILE_SET HEADERS)
install(EXPORT graphfitTargets NAMESPACE graphfit:: DESTINATION "${package_dir}")

string(REGEX MATCH "^[0-9]+\\.[0-9]+" GRAPHFIT_TORCH_SERIES "${LibTorch_VERSION}")
configure_file(cmake/graphfitConfig.cmake.in package/graphfitConfig.cmake @ONLY)
# A program that was written for one release works with every later one.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/graphfitConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/graphfitConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/graphfitConfigVersion.cmake" cmake/FindLibTorch.cmake cmake/FindNCCL.cmake
              cmake/FindArrow.cmake cmake/LinkedLibraries.cmake
        DESTINATION "${package_dir}")
install(DIRECTORY configs DESTINATION "${CMAKE_INSTALL_DATADIR}/graphfit")
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "graphfit-${PROJECT_VERSION}-torch${GRAPHFIT_TORCH_SERIES}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  include(CPack)
endif()
