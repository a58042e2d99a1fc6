"""Starts one descendant of each kind that escapes a simple kill, and prints every pid."""
import os
import signal
import subprocess
import time

NAP = "trap '' TERM; echo $$; exec sleep 600"


def start(script, **options):
    child = subprocess.Popen(["/bin/sh", "-c", script], stdout=subprocess.PIPE, **options)
    return int(child.stdout.readline())


signal.signal(signal.SIGTERM, signal.SIG_IGN)
pids = [
    os.getpid(),
    start(NAP),
    start(NAP, preexec_fn=os.setpgrp),
    start('sh -c "$NAP" &', env={**os.environ, "NAP": NAP}, start_new_session=True),
    start('sh -c "$NAP" &', env={"NAP": NAP}),
]
# This one has ended, leads a session, and is never collected.
ended = subprocess.Popen(["true"], start_new_session=True)
os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
print(pids)
time.sleep(600)  # @ready
