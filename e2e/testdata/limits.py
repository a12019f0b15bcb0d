"""Each tool goes a little past one limit of the sandbox's, and no further."""

import errno
import os
import re
import threading
from pathlib import Path

from tinymcp import serve

MIB = 1 << 20


def root():
    refusals = set()
    for folder in ("/", "/usr/bin", "/usr/lib", "/etc", "/dev"):
        try:
            Path(folder, "belljar-e2e").touch()
            return f"{folder} is writable"
        except OSError as error:
            refusals.add(errno.errorcode[error.errno])
    return "refused" if refusals <= {"EROFS", "EACCES", "EPERM"} else refusals


def capabilities():
    sets = re.findall(r"^Cap\w+:\s*(\w+)", Path("/proc/self/status").read_text(), re.MULTILINE)
    return max(int(bits, 16) for bits in sets)


def cpus():
    return len(os.sched_getaffinity(0))


def tasks():
    done, threads = threading.Event(), []
    threading.stack_size(64 << 10)
    try:
        for _ in range(600):
            thread = threading.Thread(target=done.wait)
            thread.start()
            threads.append(thread)
    except RuntimeError:
        return "refused" if len(threads) > 400 else len(threads)
    finally:
        done.set()
        for thread in threads:
            thread.join()
    return "unlimited"


def disk():
    try:
        with open("/tmp/filler", "wb", buffering=0) as file:
            file.writelines(bytes(MIB) for _ in range(600))
    except OSError as error:
        return errno.errorcode[error.errno]
    finally:
        os.remove("/tmp/filler")
    return "unlimited"


def memory():
    return len([b"x" * MIB for _ in range(1400)])


def afterwards():
    return "alive"


serve(root, capabilities, cpus, tasks, disk, memory, afterwards)
