import threading

accounts, audit, both = threading.Lock(), threading.Lock(), threading.Barrier(2, lambda: print("stuck", flush=True))


def transfer():
    with accounts:
        both.wait()
        audit.acquire()


def report():
    with audit:
        both.wait()
        accounts.acquire()


threads = [threading.Thread(target=job, name=job.__name__) for job in (transfer, report)]
for thread in threads:
    thread.start()
threads[0].join()
