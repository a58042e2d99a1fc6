import multiprocessing
import sys


class Worker(multiprocessing.Process):
    def run(self):
        try:
            super().run()
        except ValueError:
            jobs = sorted(name for name in vars(self) if not name.startswith("_"))
            jobs.pop()  # @pop


if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    for worker in (Worker(target=sys.exit, args=(3,)), Worker(target=int, args=("x",))):
        worker.start()
        worker.join()
        print(worker.exitcode)
