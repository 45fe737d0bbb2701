"""What a worker becomes when its dispatcher dies: it saves the slot's work to its ref, and exits."""

import sys
from pathlib import Path

from swarm.dispatcher.slots.slot import Slot

if __name__ == "__main__":
    slot = Slot(Path(sys.argv[1]), Path(sys.argv[2]))
    with slot.locked() as ours:
        if ours and not (slot.state.owner and slot.state.owner.held):
            slot.salvage()
