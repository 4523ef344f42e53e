# docker build -t hostwise:1.0.0 .
# docker build -t hostwise:1.0.0-browser --target browser .
ARG PYTHON_IMAGE=python:3.13-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
WORKDIR /source
COPY . .
# A fetcher drives a remote browser through Playwright, so the extras are in both images.
RUN python -m venv /opt/hostwise \
 && /opt/hostwise/bin/pip install --no-cache-dir --constraint constraints.txt ".[video]"

FROM ${PYTHON_IMAGE} AS base
RUN groupadd --gid 10001 hostwise \
 && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home hostwise \
 && install --directory --owner 10001 --group 10001 /output /state
ENV PATH=/opt/hostwise/bin:$PATH PYTHONUNBUFFERED=1
WORKDIR /output
ENTRYPOINT ["hostwise"]
CMD ["--help"]

FROM base AS browser
RUN apt-get update \
 && apt-get install --yes --no-install-recommends chromium fonts-liberation fonts-noto-color-emoji \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/hostwise /opt/hostwise
COPY deploy/browser_pool.py /opt/browser_pool.py
USER 10001:10001

# Last, and so the default.
FROM base AS crawler
COPY --from=build /opt/hostwise /opt/hostwise
USER 10001:10001
