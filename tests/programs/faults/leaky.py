"""Every secret holds the same five characters, put together at run time so that no source line shows them."""
import dataclasses
import os
import sys


def mark():
    return "Zq" + "7Xw"


@dataclasses.dataclass
class Account:
    user: str
    password: str


def connect(password, url):
    note = f"ghp_{mark() * 8}"
    settings = {"api_key": f"{mark()}-value", "retries": 3}
    account = Account("ada", password)
    padded = "." * 1000 + note + "." * 1000
    token = "NUMBER"
    return note  # @inside


def dribble():
    """Writes a token in two parts, with the test's word between them."""
    sys.stdout.write(f"first ghp_{mark()}")
    sys.stdout.flush()
    input()
    sys.stdout.write(f"{mark() * 7} last\n")


if sys.argv[1:] == ["dribble"]:
    dribble()
else:
    found = connect(f"{mark()}-pass", f"postgres://app:{mark()}@db/shop")
    os.write(2, f"using {found}\n".encode())
    raise ValueError(f"refused {found}")
