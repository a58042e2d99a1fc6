from gevent import monkey

monkey.patch_all()
import time

import gevent


def work(n):
    for i in range(2):
        time.sleep(0.01)
        value = n * 10 + i  # @here
    return value


jobs = [gevent.spawn(work, n) for n in (1, 2)]
gevent.joinall(jobs)
print([job.value for job in jobs])
