"""The one typed settings model."""

from typing import Any

from pydantic import Field

from hostwise_config.settings.browser import Browser
from hostwise_config.settings.cluster import Api, Jobs, Kafka, Log, Metrics, Secrets, State
from hostwise_config.settings.crawling import Fetcher, Frontier, MetadataKeys, Politeness, Retry, Robots, Schedule
from hostwise_config.settings.index import Index
from hostwise_config.settings.network import Dns, Http, Proxy
from hostwise_config.settings.output import Output
from hostwise_config.settings.parsing import Documents, Parser, Traps
from hostwise_config.settings.plugins import Plugins
from hostwise_core.section import Section


class Settings(Section):
    politeness: Politeness = Field(default_factory=Politeness)
    fetcher: Fetcher = Field(default_factory=Fetcher)
    frontier: Frontier = Field(default_factory=Frontier)
    retry: Retry = Field(default_factory=Retry)
    robots: Robots = Field(default_factory=Robots)
    schedule: Schedule = Field(default_factory=Schedule)
    metadata: MetadataKeys = Field(default_factory=MetadataKeys)
    http: Http = Field(default_factory=Http)
    dns: Dns = Field(default_factory=Dns)
    proxy: Proxy = Field(default_factory=Proxy)
    browser: Browser = Field(default_factory=Browser)
    parser: Parser = Field(default_factory=Parser)
    documents: Documents = Field(default_factory=Documents)
    traps: Traps = Field(default_factory=Traps)
    plugins: Plugins = Field(default_factory=Plugins)
    output: Output = Field(default_factory=Output)
    index: Index = Field(default_factory=Index)
    state: State = Field(default_factory=State)
    kafka: Kafka = Field(default_factory=Kafka)
    api: Api = Field(default_factory=Api)
    jobs: Jobs = Field(default_factory=Jobs)
    secrets: Secrets = Field(default_factory=Secrets)
    metrics: Metrics = Field(default_factory=Metrics)
    log: Log = Field(default_factory=Log)
    defaults: dict[str, Any] = Field(default_factory=dict)
    """Job keys that every job inherits, such as `defaults.embeds`."""
