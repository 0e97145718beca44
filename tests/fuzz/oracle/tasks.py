"""Streams, and tasks that take turns: each runs until it finds a stream empty."""

import contextvars
import threading
from collections import deque

from tests.fuzz.oracle.numbers import Number, cast, require


class Stream:
    """Endlessly deep, since a depth decides only whether a design deadlocks, not what it gives."""

    def __init__(self, dtype):
        self.dtype, self.words = dtype, deque()

    def put(self, value):
        self.words.append(cast(self.dtype, value).defined())

    def get(self):
        if not self.words:
            require(isinstance(task := threading.current_thread(), _Task))
            task.wait_for(self)
        return Number(self.dtype, self.words.popleft())


def run_together(calls):
    tasks = [_Task(call) for call in calls]
    while ready := [task for task in tasks if task.is_ready()]:
        ready[0].take_turn()
    for task in tasks:
        if task.awaited:
            task.take_turn()  # It finds no word, and fails.
    for task in tasks:
        if task.error:
            raise task.error


class _Task(threading.Thread):
    def __init__(self, call):
        super().__init__(daemon=True)
        self.awaited = self.error = None
        self._call, self._settings = call, contextvars.copy_context()  # NumPy keeps its error state there.
        self._resumed, self._paused = threading.Semaphore(0), threading.Semaphore(0)

    def is_ready(self):
        return self.ident is None or bool(self.awaited and self.awaited.words)

    def take_turn(self):
        self._resumed.release() if self.ident else self.start()
        self._paused.acquire()

    def wait_for(self, stream):
        self.awaited = stream
        self._paused.release()
        self._resumed.acquire()
        self.awaited = None
        require(stream.words)

    def run(self):
        try:
            self._settings.run(self._call)
        except Exception as error:
            self.error = error
        self._paused.release()
