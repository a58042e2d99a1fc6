import threading
import weakref


class Thing:
    def __del__(self):
        print("freed")


def drop():
    thing = Thing()
    reference = weakref.ref(thing)  # @here
    thing = None
    print(reference())


def fail():
    thing = Thing()
    raise KeyError(id(thing) * 0)


drop()
try:
    fail()
except KeyError:
    pass
print("caught")
print(threading.active_count(), [thread.name for thread in threading.enumerate()])
