"""Run clang-tidy on each unit of a build, except those that passed before with the same content.

usage: tidy.py CLANG_TIDY BUILD_DIR CACHE_DIR JOBS
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def fingerprint(unit: dict[str, str], settings: str) -> str:
    """A hash of the flags and of every project file that the unit includes, the same in any clone."""
    words = shlex.split(unit["command"])
    output = words.index("-o")
    del words[output : output + 2]
    rule = subprocess.run([*words, "-MM"], cwd=unit["directory"], capture_output=True, text=True, check=True).stdout
    files = shlex.split(rule.replace("\\\n", " "))[1:]
    texts = [settings, *words, *(Path(unit["directory"], file).read_text() for file in files)]
    return hashlib.sha256("\0".join(texts).replace(str(ROOT), "").encode()).hexdigest()


def main() -> int:
    clang_tidy, build, cache, jobs = sys.argv[1:]
    version = subprocess.run([clang_tidy, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + (ROOT / ".clang-tidy").read_text()
    command = [clang_tidy, "--quiet", "-p", build, f"--config-file={ROOT / '.clang-tidy'}"]
    command.append(f"--header-filter=^{re.escape(str(ROOT))}/(src|include|python|tests|examples|benchmarks)/")
    # clang has no omp.h of its own here, and it blames us for what libstdc++ 12 deprecates inside itself.
    gcc_headers = subprocess.run(["g++", "-print-file-name=include"], capture_output=True, text=True, check=True)
    command += [f"--extra-arg=-idirafter{gcc_headers.stdout.strip()}", "--extra-arg=-Wno-deprecated-declarations"]
    Path(cache).mkdir(parents=True, exist_ok=True)

    def passes(unit: dict[str, str]) -> bool:
        verdict = Path(cache, fingerprint(unit, settings))
        if verdict.exists():
            return True
        result = subprocess.run([*command, unit["file"]], capture_output=True, text=True, check=False)
        if result.returncode == 0:
            verdict.touch()
        else:
            print(result.stdout, result.stderr, flush=True)
        return result.returncode == 0

    # clang cannot parse this CUDA toolkit's headers, so nvcc's own warnings cover the .cu files.
    units = json.loads(Path(build, "compile_commands.json").read_text())
    units = [unit for unit in units if not unit["file"].endswith(".cu")]
    # The units that use a header check it too. That each compiles alone is for scripts/package-check.
    units = [unit for unit in units if "verify_interface_header_sets" not in unit["file"]]
    with ThreadPoolExecutor(int(jobs)) as pool:
        failures = list(pool.map(passes, units)).count(False)
    print(f"clang-tidy: {failures} of {len(units)} units have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
