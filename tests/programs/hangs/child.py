import subprocess

child = subprocess.Popen(["sleep", "600"])
print("stuck", flush=True)
child.wait()
