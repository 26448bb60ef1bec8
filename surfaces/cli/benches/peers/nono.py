"""For each line of input, runs `true` under nono and prints the nanoseconds that it took."""

import os
import sys
import time

from nono_py import AccessMode, CapabilitySet, sandboxed_exec

capabilities = CapabilitySet()
for folder in filter(os.path.isdir, ["/usr", "/bin", "/lib", "/lib64", "/etc"]):
    capabilities.allow_path(folder, AccessMode.READ)
capabilities.allow_path(os.getcwd(), AccessMode.READ_WRITE)
capabilities.block_network()

for _ in sys.stdin:
    began = time.perf_counter_ns()
    result = sandboxed_exec(capabilities, ["/bin/true"], cwd=os.getcwd())
    took = time.perf_counter_ns() - began
    assert result.exit_code == 0, result
    print(took, flush=True)
