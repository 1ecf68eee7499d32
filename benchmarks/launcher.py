"""Runs a command, and prints its seconds, CPU seconds and peak megabytes.

Linux counts a parent's memory towards its child's peak, so the parent must be as small as this.
"""

import os
import sys
import time

start = time.perf_counter()
silenced = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silenced), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
