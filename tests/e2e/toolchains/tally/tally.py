import time

seen = {}


class WitWorld:
    def count(self, number):
        if number == 0:
            seen.clear()
            raise ValueError("zero")
        times = seen.setdefault(f"number {number}", [])
        times.append(time.monotonic())
        print(number, times == sorted(times))
        return len(times)
