"""Prints its pid, then the number and the sender of each signal, up to SIGRTMAX.

SIGTSTP stops it, as it would any program.
"""

import os
import signal

watched = signal.valid_signals() - {signal.SIGTSTP}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print(os.getpid(), flush=True)
while True:
    info = signal.sigwaitinfo(watched)
    print(info.si_signo, info.si_pid, flush=True)
    if info.si_signo == signal.SIGRTMAX:
        break
