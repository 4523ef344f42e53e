"""A process that parses for an embedded crawl. It ends when its input does."""

import signal

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the crawl still has to drain


def main() -> None:
    import gc
    import pickle
    import struct
    import sys
    from contextlib import suppress

    from hostwise_parser.extraction import try_extract

    gc.freeze()
    gc.set_threshold(50_000)
    length, source = struct.Struct("<I"), sys.stdin.buffer
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError), open(1, "wb", closefd=False) as sink:
        reading = None
        while True:
            data = pickle.dumps(reading, pickle.HIGHEST_PROTOCOL)
            sink.write(length.pack(len(data)) + data)
            sink.flush()
            if len(head := source.read(4)) < 4:
                return
            reading = try_extract(pickle.loads(source.read(length.unpack(head)[0])))


if __name__ == "__main__":
    main()
