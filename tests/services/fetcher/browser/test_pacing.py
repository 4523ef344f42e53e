import asyncio

import pytest

from hostwise_fetcher.politeness.pacing import Pacer


def test_turns_keep_the_delay_which_no_timeout_counts():
    async def run():
        pacer, now, times = Pacer(0.2), asyncio.get_running_loop().time, []

        async def request():
            async with pacer.turn():
                times.append(now())

        async with pacer.timeout(60) as deadline:
            before = deadline.when()
            await asyncio.gather(request(), request())
            assert times[1] - times[0] >= 0.2 and deadline.when() > before
        with pytest.raises(TimeoutError):
            async with pacer.timeout(0.01):
                await asyncio.Event().wait()

    asyncio.run(run())
