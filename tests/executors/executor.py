"""An xxl-job executor on pyxxl. Takes ADMIN_URL APP_NAME TOKEN PORT LOG_DIR."""

import asyncio
import sys
from pathlib import Path

from pyxxl import ExecutorConfig, JobHandler, PyxxlRunner
from pyxxl.ctx import g

TICKS_PER_SECOND = 5

handlers = JobHandler()


@handlers.register
async def echo() -> str:
    run = g.xxl_run_data
    g.logger.info("hello from %s", run.executorParams)
    return f"{run.executorParams} {run.broadcastIndex}/{run.broadcastTotal}"


@handlers.register
async def fail() -> str:
    raise RuntimeError("no luck")


@handlers.register
async def sleep() -> str:
    ticks = round(float(g.xxl_run_data.executorParams) * TICKS_PER_SECOND)
    for tick in range(1, ticks + 1):
        g.logger.info("tick %d", tick)
        await asyncio.sleep(1 / TICKS_PER_SECOND)
    return "slept"


def main(admin_url: str, app_name: str, token: str, port: str, log_dir: str) -> None:
    Path(log_dir).mkdir(parents=True, exist_ok=True)
    config = ExecutorConfig(
        xxl_admin_baseurl=f"{admin_url.rstrip('/')}/api/",
        executor_app_name=app_name,
        access_token=token,
        executor_url=f"http://127.0.0.1:{port}/",
        executor_listen_host="127.0.0.1",
        executor_listen_port=int(port),
        executor_log_path=f"{log_dir}/executor.log",
        log_local_dir=log_dir,
        dotenv_try=False,
    )
    PyxxlRunner(config, handlers).run_executor()


if __name__ == "__main__":
    main(*sys.argv[1:])
