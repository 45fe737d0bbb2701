"""The entry point. Most commands are over in a moment, so it spares them Python's own housekeeping."""

import gc


def start() -> None:
    # Start-up makes many objects and little garbage. Collecting, then and at exit, costs a fifth of a short command.
    gc.set_threshold(100_000)
    from swarm.cli.main import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
