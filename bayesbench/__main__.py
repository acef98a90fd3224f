"""``python -m bayesbench``."""

from bayesbench.cli import program

if __name__ == "__main__":
    program()
