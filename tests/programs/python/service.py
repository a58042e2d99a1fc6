import sys


def handle(request):
    reply = request.upper()
    print(reply, flush=True)  # @handle


print("ready", flush=True)
for line in sys.stdin:
    handle(line.strip())
