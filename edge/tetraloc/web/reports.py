"""The routes that measure the node's speed, and describe it for a bug report."""

from typing import Any

from pydantic import BaseModel, Field

from tetraloc.service.benchmark import run_benchmark
from tetraloc.service.bug_report import FILE_NAME, report_of
from tetraloc.web.api import Api


class BenchRequest(BaseModel):
    seconds: int = Field(20, ge=1, le=60)


class Bench(Api):
    async def post(self) -> None:
        self.refuse_in_demo()
        model, seconds = self.node.model or self.node.settings.model, self.body(BenchRequest).seconds
        self.settings["figures"] = await self.in_thread(run_benchmark, model, seconds)
        self.write(self.settings["figures"])


class Report(Api):
    async def get(self) -> None:
        self.refuse_in_demo()
        text = await self.in_thread(report_of, self.node, self.settings.get("figures"))
        self.set_header("Content-Type", "application/json")
        self.set_header("Content-Disposition", f'attachment; filename="{FILE_NAME}"')
        self.write(text)


ROUTES: list[Any] = [("/api/bench", Bench), ("/api/report", Report)]
