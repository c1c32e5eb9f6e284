"""Usage: python _tether.py PARENT PROGRAM ARGUMENT...

Becomes the program, which gets SIGTERM when the parent dies. It is a script because Python code is not safe between
fork and exec in a process with threads.
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))
    if os.getppid() == int(sys.argv[1]):
        os.execv(sys.argv[2], sys.argv[2:])  # SIGPIPE stays ignored, so it can still checkpoint
