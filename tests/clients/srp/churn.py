# SPDX-License-Identifier: GPL-2.0-only
"""Runs in a guest, as churn.py DISK SEED FILE LONGEST: keeps a disk busy until SIGTERM.

Each thread overwrites a region of its own with data that never repeats, and
compares what it reads with what was acknowledged. Unlike fio's, this check sees
the loss of any one write. The status is 1 after an I/O error, 2 after a wrong byte.
FILE gets what the disk must hold in the end. After the first round, no write has
more than LONGEST bytes.
"""

import mmap
import os
import random
import signal
import stat
import sys
import threading
import time

THREADS = 12
SECTOR = 512
REGION_SECTORS = 256
LENGTHS = (1, 8, 8, 16, 17, 64, 128)


def die(status, message):
    print(message, flush=True)
    os._exit(status)


class Worker(threading.Thread):
    def __init__(self, disk, index, seed, longest_write):
        super().__init__()
        self.disk = disk
        self.longest_write = longest_write
        self.base = index * REGION_SECTORS * SECTOR
        self.random = random.Random(seed * THREADS + index)
        self.model = bytearray(REGION_SECTORS * SECTOR)
        self.buffer = memoryview(mmap.mmap(-1, len(self.model) + mmap.PAGESIZE))
        self.operations = 0
        self.stopping = False

    def extent(self):
        length = self.random.choice(LENGTHS)
        return self.random.randint(0, REGION_SECTORS - length) * SECTOR, length * SECTOR

    def memory(self, length):
        skew = self.random.randrange(0, mmap.PAGESIZE, SECTOR)
        return self.buffer[skew:skew + length]

    def write(self, offset, length):
        data = self.memory(length)
        data[:] = (self.random.randbytes(31) * (length // 31 + 1))[:length]
        if os.pwrite(self.disk, data, self.base + offset) != length:
            raise OSError("short write")
        self.model[offset:offset + length] = data

    def check(self, offset, length):
        data = self.memory(length)
        if os.preadv(self.disk, [data], self.base + offset) != length:
            raise OSError("short read")
        if bytes(data) != self.model[offset:offset + length]:
            die(2, f"wrong data in {length} bytes at {self.base + offset}")

    def run(self):
        try:
            self.write(0, len(self.model))
            while not self.stopping:
                offset, length = self.extent()
                self.check(offset, length)
                self.write(offset, min(length, self.longest_write))
                self.operations += 2
            self.check(0, len(self.model))
        except OSError as error:
            die(1, f"I/O error: {error}")


def main():
    disk = os.open(sys.argv[1], os.O_RDWR | os.O_DIRECT)
    assert stat.S_ISBLK(os.fstat(disk).st_mode)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    workers = [Worker(disk, index, int(sys.argv[2]), int(sys.argv[4])) for index in range(THREADS)]
    for worker in workers:
        worker.start()

    seen = [0] * THREADS
    while signal.SIGTERM not in signal.sigpending():
        time.sleep(0.1)
        if all(worker.operations > before for worker, before in zip(workers, seen)):
            seen = [worker.operations for worker in workers]
            print("round", flush=True)

    for worker in workers:
        worker.stopping = True
    for worker in workers:
        worker.join()
    with open(sys.argv[3], "wb") as file:
        file.write(b"".join(worker.model for worker in workers))
    print(f"verified after {sum(worker.operations for worker in workers)} operations")


if __name__ == "__main__":
    main()
