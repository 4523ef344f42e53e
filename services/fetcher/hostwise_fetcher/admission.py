"""Whether the job and robots.txt allow a request. When it may start is decided elsewhere."""

from hostwise_config.settings import Settings
from hostwise_core.hash_routes import without_route
from hostwise_fetcher.politeness.limits import PolitenessRules
from hostwise_fetcher.robots.cache import Robots, Site
from hostwise_fetcher.task import Task
from hostwise_schemas.fetching import Verdict
from hostwise_schemas.reasons import Reason


class Admission:
    def __init__(self, settings: Settings, politeness: PolitenessRules, robots: Robots) -> None:
        self._schemes, self._politeness, self._robots = settings.plugins.schemes, politeness, robots

    def by_job(self, task: Task) -> Verdict | None:
        request, view = task.request, task.view
        routes, obstacle = view.live_routes(request.url, request.routes, request.counted)
        if obstacle:
            return Verdict(result="SKIPPED", reason=obstacle)
        if len(routes) < len(request.routes):
            task.request = request.model_copy(update={"routes": routes})
        if view.job.paused:
            return Verdict(result="DEFERRED", reason=Reason.PAUSED)
        if (blocks := task.rules.blocks) and (rule := blocks.first_match(request.url)):
            return Verdict(result="ERROR", reason=Reason.BLOCKED, message=f"warcprox_meta.blocks: {rule}")
        if (scheme := request.url[: request.url.find(":")]) not in self._schemes:
            return Verdict(result="ERROR", reason=Reason.UNSUPPORTED_SCHEME, message=f"no protocol fetches {scheme}")
        return None

    def admits_as_embed(self, task: Task, verdict: Verdict) -> bool:
        """Under `embeds_ignore_robots`. The request then keeps only its routes as an embed, so no link is followed."""
        if verdict.reason != Reason.ROBOTS_DENIED or not task.rules.settings.embeds_ignore_robots:
            return False
        if embeds := tuple(route for route in task.request.routes if route.role == "embed"):
            task.request = task.request.model_copy(update={"routes": embeds})
        return bool(embeds)

    def by_robots(
        self, url: str, site: Site, now: float, wall_now: float, *, finite: bool, asked_at: float | None = None
    ) -> Verdict | None:
        """None if the URL is allowed, or the rules are not fetched yet. Their expiry is judged at `asked_at`."""
        if rules := site.current_rules(now if asked_at is None else asked_at):
            if line := rules.denies(without_route(url)):
                return Verdict(result="ERROR", reason=Reason.ROBOTS_DENIED, message=f"robots.txt says {line}")
            if message := self._politeness.too_long(rules.crawl_delay):
                return Verdict(result="ERROR", reason=Reason.CRAWL_DELAY_TOO_LONG, message=message)
        elif site.problem and now < site.retry_at:
            problem = site.problem
            if problem.final:
                return Verdict(result="ERROR", reason=problem.reason, message=problem.message)
            if finite and self._robots.given_up(site):
                return Verdict(result="ERROR", reason=Reason.ROBOTS_UNREACHABLE, message=problem.message)
            until = wall_now + site.retry_at - now
            return Verdict(result="DEFERRED", reason=Reason.ROBOTS_UNREACHABLE, message=problem.message, until=until)
        return None
