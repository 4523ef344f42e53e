"""Checks that an archive replays whole. It joins the archiver, the browser and the parser, outside any crawl."""
