"""The identifiers of this process and of its machine."""

import os
import socket
from pathlib import Path

_BOOT_ID_PATH = Path("/proc/sys/kernel/random/boot_id")

PROCESS_NAME = f"{os.getpid()}@{socket.gethostname()}"
# Containers that share a host's CPUs have different hostnames but the same boot ID.
MACHINE_ID = _BOOT_ID_PATH.read_text().strip() if _BOOT_ID_PATH.exists() else socket.gethostname()
