import multiprocessing
import os
import subprocess
import sys


def work(number):
    doubled = number * 2
    print(f"doubled={doubled}", flush=True)  # @work


def fail(number):
    raise KeyError(number)  # @fail


if __name__ == "__main__":
    how = sys.argv[1]
    if how == "child":
        work(21)
    elif how == "subprocess":
        subprocess.run([sys.executable, __file__, "child"], check=True)
    elif how == "bare-environment":
        subprocess.run([sys.executable, "-c", "import children; children.work(21)"], env={}, check=True)
    elif how == "shell":
        os.system(f"'{sys.executable}' '{__file__}' child")
    elif how == "pool":
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(work, [21])
    else:
        process = multiprocessing.get_context(how).Process(target=globals()[sys.argv[2]], args=(21,))
        process.start()
        process.join()
