"""Prints the title of each page of a site: `python titles.py URL`."""

import sys

import hostwise

for document in hostwise.crawl(sys.argv[1], job={"max_pages": 20}):
    print(document.url, document.title)
