import threading


def spin(ready):
    while not ready.is_set(): pass


ready = threading.Event()
spinner = threading.Thread(target=spin, args=(ready,), name="spinner")
spinner.start()
print("stuck", flush=True)
spinner.join()
