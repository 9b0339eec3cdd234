#pragma once

namespace graphfit {

/// Makes graphfit's arena the allocator of every CPU tensor in this process from now on. A memory budget on the CPU
/// needs it, and it is faster than the default, since it reuses huge pages. The command line calls it; a program that
/// links graphfit calls it once, before it loads data. Calling it again does nothing.
void install_arena();

}  // namespace graphfit
