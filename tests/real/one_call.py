"""Makes one call to a harness from inside the rig: a pickled call and place in, a pickled result out."""

import pickle
import signal
import sys

from swarm.workers.agent import call_agent
from swarm.workers.process import Handle

if __name__ == "__main__":
    call, place, log = pickle.load(sys.stdin.buffer)
    handle, progress = Handle(), []
    signal.signal(signal.SIGINT, lambda *_: handle.stop())
    result = call_agent(call, place, handle, log=log, on_progress=progress.append)
    pickle.dump((result, progress), sys.stdout.buffer)
