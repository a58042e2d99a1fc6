import os
import signal
import time

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(0.2)  # @here
print(int(signal.sigwait([signal.SIGTERM])))
os.setpgrp()
print(os.getpgrp() == os.getpid())
