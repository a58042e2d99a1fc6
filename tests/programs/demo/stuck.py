import threading

accounts, audit = threading.Lock(), threading.Lock()
both = threading.Barrier(2)


def transfer():
    with accounts:
        both.wait()
        audit.acquire()


def report():
    with audit:
        both.wait()
        accounts.acquire()


threading.Thread(target=transfer, name="transfer").start()
report()
