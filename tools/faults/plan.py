"""The faults of one run, drawn from a seed before it starts."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from signal import SIGKILL, SIGSTOP, SIGTERM, Signals

from tools.kafka.cluster import SESSION_SECONDS


@dataclass(frozen=True)
class Fault:
    on_broker: bool
    signal: Signals
    # A number from 0 to 1 that picks the victim among the running processes.
    victim: float
    # Seconds: of steady flow before the burst, from the burst to the signal, and until recovery.
    calm: float
    aim: float
    outage: float

    @property
    def kind(self) -> str:
        return f"{self.signal.name} {'broker' if self.on_broker else 'instance'}"


def draw(seed: int, count: int) -> list[Fault]:
    """Every fourth fault hits a broker, which leaves it time to catch up before the next one."""
    rng = random.Random(seed)

    def deck() -> Iterator[Signals]:
        # Draw from a shuffled deck, so that even a short run includes every kind of fault.
        while True:
            yield from rng.sample([SIGKILL, SIGTERM, SIGSTOP], 3)

    decks = {False: deck(), True: deck()}
    faults = []
    for index in range(count):
        on_broker = index % 4 == 1
        signal = next(decks[on_broker])
        # The longest pauses outlast the 10 s transaction timeout too.
        longest_pause = 8 if on_broker else 12
        pause, downtime = rng.uniform(SESSION_SECONDS + 1, longest_pause), rng.uniform(0, 2)
        outage = pause if signal == SIGSTOP else downtime
        calm, aim = rng.uniform(1.5, 4.5), rng.uniform(0, 0.06)
        faults.append(Fault(on_broker, signal, rng.random(), calm, aim, outage))
    return faults
