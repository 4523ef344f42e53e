# docker build -t hostwise:1.0.0 .
# docker build -t hostwise:1.0.0-browser --target browser .
ARG PYTHON_IMAGE=python:3.13-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/hostwise \
 && /opt/hostwise/bin/pip install --no-cache-dir --constraint constraints.txt ".[aws]"

FROM build AS build-browser
RUN /opt/hostwise/bin/pip install --no-cache-dir --constraint constraints.txt ".[video]"

FROM ${PYTHON_IMAGE} AS base
# The root group may write too, because OpenShift runs a container as a user of its choice in that group.
RUN groupadd --gid 10001 hostwise \
 && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home hostwise \
 && install --directory --owner 10001 --group 0 --mode 775 /output /state
ENV PATH=/opt/hostwise/bin:$PATH PYTHONUNBUFFERED=1
WORKDIR /output
ENTRYPOINT ["hostwise"]
CMD ["--help"]

# For the browser pool, and for the fetchers that drive it.
FROM base AS browser
RUN apt-get update \
 && apt-get install --yes --no-install-recommends chromium fonts-liberation fonts-noto-color-emoji \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build-browser /opt/hostwise /opt/hostwise
COPY deploy/browser_pool.py /opt/browser_pool.py
USER 10001:10001

# Last, and so the default.
FROM base AS crawler
COPY --from=build /opt/hostwise /opt/hostwise
USER 10001:10001
